"""What small plants share: readings that are observed as they are, and an action in a box."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from steadyhand.runtime.contracts import Context, Limited, Outcome, Plant, Tally, Transition
from steadyhand.runtime.spaces import (
    Action,
    ActionSpace,
    Field,
    Layout,
    Observation,
    Readings,
    Vector,
    all_finite,
)

_STALE = Field("stale", "", "1 if a reading is missing, and only predicted.")


class Dynamics(Protocol):
    """A model that a planner can run. It is given only feasible actions."""

    def expected_cost(self, observation: Observation, action: Action) -> float: ...

    def sample(
        self, observation: Observation, action: Action, rng: np.random.Generator
    ) -> tuple[float, Observation]:
        """Return the cost of one tick, and the observation after it."""


class VectorPlant(Plant):
    """Its readings are the `state`, which actions move, and then the `world`, which they do not."""

    def __init__(
        self,
        context: Context,
        state: Sequence[Field],
        world: Sequence[Field],
        action: ActionSpace,
        rest: Action | float = 0.0,
    ) -> None:
        self.context = context
        self.readings = Layout([*state, *world])
        self.observation = Layout([*state, *world, _STALE])
        self.action = action
        self.state_size = Layout(state).size
        self.rest: Action = np.clip(rest, action.low, action.high)
        self.rest.setflags(write=False)

    def predict(self, observation: Observation, action: Action) -> Vector:
        """Return the next state, as far as the model and this observation can tell."""
        raise NotImplementedError

    def cost(self, transition: Transition) -> float:
        """Return what one tick cost."""
        raise NotImplementedError

    def dynamics(self) -> Dynamics | None:
        """Return the model for planners, if there is one."""
        return _Predicted(self)

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        vector = np.zeros(self.observation.size)
        vector[:-1] = readings.vector
        if not all_finite(vector):
            guess = self.placed(previous, self.predict(previous, applied)).vector if previous else 0
            vector = np.nan_to_num(np.where(np.isfinite(vector), vector, guess))
            vector[-1] = 1
        return Observation(self.observation, vector, readings.tick, readings.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        if observation["stale"]:
            return Limited(self.rest, "a reading is missing")
        if not all_finite(action):
            return Limited(self.rest, "the action is not finite")
        clipped = self.clip(observation, action)
        same = clipped.tobytes() == action.tobytes()  # the usual case, found fast
        return Limited(clipped, None if same or (clipped == action).all() else "an input limit")

    def clip(self, observation: Observation, action: Action) -> Action:
        """Take a finite action to a feasible one."""
        return np.minimum(np.maximum(action, self.action.low), self.action.high)

    def safe(self, observation: Observation | None) -> Action:
        return self.rest

    def alarms(self, observation: Observation) -> dict[str, str]:
        missing = "a reading is missing, so the inputs are at rest. Check the sensors."
        return {"state": missing} if observation["stale"] else {}

    def tally(self) -> Tally:
        return _CostTally(self)

    def placed(self, observation: Observation, state: Vector) -> Observation:
        """Return what would be seen at the same moment, from another state."""
        vector = observation.vector.copy()
        vector[: self.state_size] = state
        return Observation(observation.layout, vector, observation.tick, observation.time)

    def imagine(self, state: Vector | float, tick: int = 0) -> Observation:
        """Return an observation of `state` alone, for trying a controller."""
        blank = Observation(self.observation, np.zeros(self.observation.size), tick, 0.0)
        return self.placed(blank, np.broadcast_to(state, self.state_size))


class _Predicted(Dynamics):
    """Nothing disturbs the state, and the world stays as it is now."""

    def __init__(self, plant: VectorPlant) -> None:
        self._plant = plant

    def expected_cost(self, observation: Observation, action: Action) -> float:
        return self.sample(observation, action)[0]

    def sample(
        self, observation: Observation, action: Action, rng: np.random.Generator | None = None
    ) -> tuple[float, Observation]:
        plant = self._plant
        vector = plant.placed(observation, plant.predict(observation, action)).vector
        time = observation.time + plant.context.period_s
        after = Observation(observation.layout, vector, observation.tick + 1, time)
        return plant.cost(Transition(observation, action, after)), after


class _CostTally(Tally):
    def __init__(self, plant: VectorPlant) -> None:
        self._plant = plant
        self._cost = 0.0
        self._last: tuple[Observation, Action] | None = None

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        if self._last:
            self._cost += self._plant.cost(Transition(*self._last, observation))
        self._last = observation, applied

    def outcome(self) -> Outcome:
        return Outcome(self._cost, 0, {})
