import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import steadyhand
from steadyhand.runtime import registry
from steadyhand.simulators.gym import SiteEnv
from tests.models import linear_model


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # actions keep their units
@pytest.mark.parametrize("combiner", [False, True])
@pytest.mark.parametrize("name", registry.names("template"))
def test_gymnasiums_checker_passes(template, name, combiner):
    options = {"site": template(name), "combiner": combiner, "clock": combiner}
    check_env(gymnasium.make("steadyhand.simulators.gym:Site-v0", **options).unwrapped)


@pytest.mark.parametrize("combiner", ["limits-only", "budget"])
def test_an_exported_policy_acts_the_same_in_the_environment_and_the_loop(
    template, combiner, onnxruntime
):
    """The garage's cars lag, so its interlock is in play, and the budget alters this advice."""
    path = template("garage")
    size = steadyhand.load(path).plant.observation.size
    weights = np.random.default_rng(0).normal(0, 0.05, (size, 24))
    model = linear_model(path.with_name("policy.onnx"), weights)
    overrides = {"combiner.probation": False, "combiner.stake": 0.5} if combiner == "budget" else {}
    site = steadyhand.load(path, overrides, advisors=[str(model)], combiner=combiner, seed=3)
    records = []
    summary = site.simulate("5h", watch=records.append)

    env, session = SiteEnv(site, combiner=True, duration="5h"), onnxruntime.InferenceSession(model)
    observation, rewards, ends = env.reset(seed=3)[0], [], []
    for record in records:
        action = session.run(None, {"obs": observation[None]})[0][0]
        observation, reward, _, truncated, info = env.step(action)
        assert info["applied"].tolist() == record.applied.tolist()
        rewards.append(reward)
        ends.append(truncated)
    assert ends == [False] * 59 + [True]
    assert -sum(rewards) == pytest.approx(summary["cost"])
    assert summary["cost"] > 0


def test_the_combiner_is_in_the_loop_only_if_asked(template):
    path, applied = template("linear"), {}
    for combiner in (False, True):
        env = SiteEnv(path, combiner=combiner)
        env.reset(seed=0)
        applied[combiner] = env.step(np.array([1e6]))[4]["applied"][0]
    assert applied[False] == 10_000
    assert applied[True] < 10


def test_the_controller_stands_in_for_nan_and_a_wrong_shape_is_an_error(template):
    env = SiteEnv(template("linear"))
    env.reset(seed=0)
    env.step(np.ones(1))
    info = env.step(np.array([np.nan]))[4]
    assert info["applied"] == info["trusted"] != 0
    with pytest.raises(ValueError, match=r"shape \(2,\) where \(1,\)"):
        env.step(np.ones(2))
