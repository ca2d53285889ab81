from contextlib import closing

import numpy as np
import pytest

import steadyhand
from steadyhand.plugins.advisors.garage_planner.planner import GaragePlanner
from steadyhand.runtime.contracts import Advice
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.state import decode, encode
from tests.loops import drive, site, stage_costs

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


def test_a_restored_planner_breaks_ties_alike():
    loaded = site("garage")
    first = GaragePlanner(loaded.plant, GaragePlanner.Settings())
    with closing(Episode(with_learner(loaded, {}, combiner=False), seed=0)) as episode:
        for _ in range(200):
            second = GaragePlanner(loaded.plant, GaragePlanner.Settings())
            second.restore(first.save())
            pilots = first.propose(seen := episode.observation)
            assert second.propose(seen).tolist() == pilots.tolist()
            applied = episode.step(pilots)[0].applied
            first.observe(steadyhand.Transition(seen, applied, episode.observation))
        assert episode.outcome.figures["delivered_kwh"] > 50


@pytest.mark.parametrize("name", ["gpc", "grc", "adaptive-gpc", "bandit-gpc"])
def test_gains_of_another_size_are_refused(name):
    saved = site("linear", None, name).make_controller().save()
    with pytest.raises(ValueError, match="does not fit its present settings"):
        site("linear", None, name, memory=7).make_controller().restore(saved)


def test_a_learner_takes_up_matrices_that_were_corrected_while_it_was_stopped():
    corrected = site("linear", {"plant.b": [[0], [-1]]}, "gpc")
    fresh, restored = corrected.make_controller(), corrected.make_controller()
    restored.restore(site("linear", None, "gpc").make_controller().save())
    runs = [stage_costs(drive(corrected.plant, each, np.ones(50))) for each in (fresh, restored)]
    assert runs[0].tolist() == runs[1].tolist()
