"""What the small plants share: a box of actions, and rest when a reading is missing."""

import math

import numpy as np
import pytest

from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.spaces import ActionSpace, Field, Observation

CONTEXT, REST = Context(1, None), [1, 0]


class Tank(VectorPlant):
    def __init__(self, **rest):
        pumps = ActionSpace(Field("flow", "", "", ("a", "b")), np.array([1, -2.0]), np.full(2, 3.0))
        super().__init__(CONTEXT, [Field("level", "", "")], [Field("rain", "", "")], pumps, **rest)

    def predict(self, observation, action):
        return observation["level"] + action.sum()

    def cost(self, transition):
        return transition.after["level"]

    def clip(self, observation, action):
        return np.minimum(super().clip(observation, action), observation["level"])


def estimate(plant, values, previous=None):
    readings = Observation(plant.readings, np.array(values, float), 7, 100.0)
    return plant.estimate(previous, readings, np.array([1.0, 2.0]))


@pytest.mark.parametrize(
    ("wish", "action", "reason"),
    [
        ([1, 3], [1, 3], None),
        ([2, 4], [2, 3], "an input limit"),
        ([0, -9], [1, -2], "an input limit"),
        ([2, math.nan], REST, "the action is not finite"),
        ([math.inf, 1], REST, "the action is not finite"),
    ],
)
def test_an_action_is_clipped_to_its_box_or_else_put_at_rest(wish, action, reason):
    plant = Tank()
    limited = plant.project(estimate(plant, [5, 6]), np.array(wish))
    assert (limited.action.tolist(), limited.reason) == (action, reason)


@pytest.mark.parametrize(
    ("values", "first", "later"),
    [([math.nan, 1], [0, 1, 1], [8, 1, 1]), ([2, math.inf], [2, 0, 1], [2, 6, 1])],
)
def test_a_missing_reading_is_predicted_and_puts_the_inputs_at_rest(values, first, later):
    plant = Tank()
    before = estimate(plant, [5, 6])
    assert list(plant.readings.where) == ["level", "rain"]
    assert (before.vector.tolist(), plant.alarms(before)) == ([5, 6, 0], {})
    assert estimate(plant, values).vector.tolist() == first
    stale = estimate(plant, values, before)
    assert (stale.vector.tolist(), stale.tick, stale.time) == (later, 7, 100)
    limited = plant.project(stale, np.full(2, 2.0))
    assert (limited.action.tolist(), limited.reason) == (REST, "a reading is missing")
    assert "Check the sensors" in plant.alarms(stale)["state"]


def test_nobody_can_change_the_safe_action():
    plant = Tank()
    assert (plant.safe(None).tolist(), Tank(rest=9).safe(None).tolist()) == (REST, [3, 3])
    with pytest.raises(ValueError, match="read-only"):
        plant.safe(None)[0] = 3


def test_another_state_is_placed_in_the_same_moment_and_world():
    plant = Tank()
    placed = plant.placed(estimate(plant, [5, 6]), np.ones(1))
    assert (placed["level"], placed["rain"], placed.tick, placed.time) == (1, 6, 7, 100)


def test_the_model_and_the_tally_cost_a_step_alike():
    plant, action = Tank(), np.array([1.0, 2.0])
    before, tally = estimate(plant, [5, 6]), plant.tally()
    cost, after = plant.dynamics().sample(before, action, None)
    for seen in (before, after):
        tally.add(seen, seen, action)
    assert (cost, tally.outcome().cost, after.time) == (8, 8, 101)
