import numpy as np
import pytest

import steadyhand
from steadyhand.runtime.contracts import Advice
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.state import decode, encode
from tests.loops import site

CHASERS = ["switch", "multiplicative-weights", "interp", "dart", "adaptive-switch"]


@pytest.mark.parametrize(
    ("name", "combiner"),
    [
        *(("cogeneration", {"use": each}) for each in CHASERS),
        ("linear", {"use": "self-tuning"}),
        ("linear", {"use": "adaptive-lambda"}),
        ("linear", {"use": "prop", "box": "grey", "sensitivity": 0.001}),
    ],
)
def test_a_restored_combiner_decides_alike(name, combiner):
    loaded, rng = (
        with_learner(site(name, {"combiner": combiner}), {}, combiner=True),
        np.random.default_rng(0),
    )
    plant, episode = loaded.plant, Episode(site(name), seed=0)
    first, second, transition = loaded.make_combiner(), None, None
    for tick in range(30):
        if tick == 15:
            texts, arrays = zip(*encode(first.save()), strict=True)
            second = loaded.make_combiner()
            second.restore(decode("".join(texts), b"".join(arrays), plant.observation))
        record = episode.step(None)[0]
        extras = {"forecast": rng.normal(size=(3, 2)), "q": np.array([1, 2, 1, 1.0])}
        advice = [Advice("learner", record.trusted * rng.uniform(0.5, 1.1), extras)]
        actions = []
        for each in filter(None, (first, second)):
            each.settle(record.observation, transition)
            decision = each.combine(record.observation, record.trusted, advice)
            assert decision.advised
            actions.append(decision.action.tolist())
        assert actions[0] == actions[-1]
        transition = steadyhand.Transition(record.observation, record.applied, episode.observation)
    episode.close()
