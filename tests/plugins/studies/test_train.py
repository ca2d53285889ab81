import tomllib

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import steadyhand
from steadyhand.plugins.advisors.onnx import Onnx
from steadyhand.plugins.studies.periods import Period
from steadyhand.plugins.studies.train import bayes, fitted_q, imitation, policy_gradient, train
from steadyhand.plugins.studies.train.ground import Ground
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.plugins.studies.transitions import read_transitions

SOFT = """
import numpy as np
from pydantic import BaseModel, Field

class Soft:
    class Settings(BaseModel):
        gain: float = Field(0.12, gt=0)

    def __init__(self, plant, settings):
        self.gain = [settings.gain, 0.9]

    def propose(self, observation):
        return np.array([-observation["state"] @ self.gain])
"""


@pytest.fixture(autouse=True)
def one_thread():
    """As `train` does around each method."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def soft(template):
    """The double integrator under a controller that costs far more than LQR."""
    path = template("linear")
    path.with_name("soft.py").write_text(SOFT)
    return steadyhand.load(path, {"controller.use": "soft.py:Soft"})


def lesson(rounds):
    return Lesson(rounds, [], {}, 1, lambda done, total: None)


def advisor_from(content, site, folder):
    (folder / "policy.onnx").write_bytes(content)
    return Onnx(site.plant, Onnx.Settings(model=folder / "policy.onnx"))


@pytest.mark.usefixtures("onnxruntime")
def test_imitation_beats_the_batterys_controller_on_days_that_it_has_not_seen(template, tmp_path):
    site = steadyhand.load(template("battery"))
    trained = train(site, tmp_path / "policy.onnx", test_on=["2025-03-24/21d"], rounds=15, seeds=1)
    alone, _, unguarded, optimum = trained.report.standings
    assert trained.method == "imitation"
    assert optimum.cost < unguarded.cost < alone.cost


@pytest.mark.usefixtures("onnxruntime")
def test_a_network_shared_by_chargers_acts_the_same_once_exported(template, tmp_path):
    site = steadyhand.load(template("garage"))
    ground = Ground(site, [Period(duration_s=4 * 3600)])
    log = ground.play(ground.episode(0), lambda _: None)
    actor = imitation.clone(ground, log, log.trusted, 1)
    advisor, seen = advisor_from(actor.export(), site, tmp_path), []
    ground.cost(1, lambda now: seen.append(now))
    ours, theirs = (np.array([*map(policy, seen)]) for policy in (actor, advisor.propose))
    assert ours.max() > 6
    np.testing.assert_allclose(theirs, ours, atol=1e-3)


@pytest.mark.usefixtures("onnxruntime")
def test_policy_gradient_improves_on_the_controller_that_it_starts_from(soft, tmp_path):
    ground = Ground(soft, [Period(duration_s=0.4)])
    advisor = advisor_from(policy_gradient.climb(ground, lesson(10)), soft, tmp_path)
    assert ground.cost(99, advisor.propose) < 0.8 * ground.cost(99, lambda _: None)


@pytest.mark.usefixtures("onnxruntime")
def test_fitted_q_learns_from_a_recording(soft, tmp_path):
    """The log's actions are random, so that none of it shows what a good policy does."""
    random = {
        "advisors.it": {"use": "turncoat", "then": "random"},
        "combiner": {"use": "limits-only"},
    }
    scalar = {
        "plant": {
            "use": "linear",
            "a": [[0.5]],
            "b": [[1]],
            "r": [[0.01]],
            "input_low": [-1],
            "input_high": [1],
        }
    }
    site = steadyhand.load(soft.path, random | scalar | {"simulator.scale": 0.5}, controller="lqr")
    summary = site.simulate("1s", record=tmp_path / "run.db")
    log = read_transitions(site.plant, tmp_path / "run.db")
    assert len(log) == 999
    assert log.timeouts.sum() == 1
    assert log.costs.sum() == pytest.approx(summary["cost"], rel=0.02)
    ground = Ground(site, [Period(duration_s=1)])
    content = fitted_q.fit_q(ground, Lesson(8, [tmp_path / "run.db"], {}, 1, lambda *_: None))
    advisor = advisor_from(content, site, tmp_path)
    for state in (-2.0, 2.0):
        now = steadyhand.Observation(site.plant.observation, np.array([state, 0]), 0, 0.0)
        best = advisor.propose(now)
        assert best.tolist() == [-np.sign(state)]
        assert advisor.q(now, best) < advisor.q(now, -best)
    with pytest.raises(steadyhand.InputError, match="other parts"):
        read_transitions(soft.plant, tmp_path / "run.db")


def test_bayesian_optimisation_writes_better_settings_as_an_advisor(soft, tmp_path):
    content = bayes.tune(Ground(soft, [Period(duration_s=0.2)]), lesson(3))
    assert tomllib.loads(content.decode())["gain"] > 0.12
    (tmp_path / "tuned.toml").write_bytes(content)
    tuned = steadyhand.load(
        soft.path, advisors=[str(tmp_path / "tuned.toml")], combiner="limits-only"
    )
    assert tuned.simulate("300ms")["cost"] < soft.simulate("300ms")["cost"]


@pytest.mark.usefixtures("onnxruntime")
def test_it_refuses_to_report_on_what_it_trained_on_or_to_replace_a_file(template, tmp_path):
    site = steadyhand.load(template("battery"))
    with pytest.raises(steadyhand.InputError, match="overlaps training"):
        train(site, tmp_path / "a.onnx", train_on=["2025-03-03/7d"], test_on=["2025-03-09/7d"])
    (tmp_path / "a.onnx").touch()
    with pytest.raises(steadyhand.InputError, match="already there"):
        train(site, tmp_path / "a.onnx")
