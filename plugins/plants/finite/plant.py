"""Named states and actions. The hard limit is that no action is taken where it is forbidden.

The equipment reports the state, as its index, and what the last tick cost. The table is the model,
and may be left out: learners need none.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pydantic
from numpy.typing import NDArray

from steadyhand.plugins.files.names import Names
from steadyhand.plugins.plants.finite.outcomes import (
    ANYWHERE,
    MOST_PAIRS,
    Outcomes,
    Tabled,
    read_outcomes,
)
from steadyhand.plugins.plants.vector import Dynamics, VectorPlant
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Limited, Policy, Transition
from steadyhand.runtime.cues import Cues
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import Number
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Layout, Observation, Readings
from steadyhand.runtime.view import View

if TYPE_CHECKING:
    from steadyhand.plugins.solvers.mdp import Mdp

_LAST_COST = Field("last_cost", "", "What the last tick cost. A reward is negative.")
_STAKE_IN_SPREADS = 30  # of the difference between the dearest tick and the cheapest
_PROBATION_TICKS = 100

Name = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]


class Finite(VectorPlant):
    class Settings(Tabled):
        model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)

        safe: Name = pydantic.Field(
            description="The action for when the state is not known. Every state must allow it."
        )
        forbidden: dict[str, list[Name]] = pydantic.Field(
            {}, description="Actions, by state. So is any that has no row in the table."
        )
        states: list[Name] = pydantic.Field(
            [], description="In the order of their numbers. Default: as the table has them."
        )
        actions: list[Name] = pydantic.Field([], description="Likewise.")
        features: dict[str, list[Number]] = pydantic.Field(
            {}, description="By name, a number for each of `states`, for learners to generalise by."
        )

    def __init__(self, context: Context, settings: Settings) -> None:
        _check_lists(settings)
        self.settings = settings
        self.outcomes = table = read_outcomes(settings, settings.states, settings.actions)
        self.states = table.states if table else Names("state", settings.states)
        self.actions = table.actions if table else Names("action", settings.actions)
        self.permitted = self._permitted()
        """By state and action."""
        state = Field("state", "", "The state.", levels=tuple(self.states))
        features = [Field(name, "", "A feature of the state.") for name in settings.features]
        choice = Field("action", "", "The action.", levels=tuple(self.actions))
        safe = self.actions.place(settings.safe)
        super().__init__(context, [state, *features], [_LAST_COST], ActionSpace.among(choice), safe)
        self.readings = Layout([state, _LAST_COST])
        self.cues = Cues(tuple(settings.features) or ("state",))
        count = len(self.states)
        self._vectors = np.column_stack(
            [np.arange(count), *settings.features.values(), np.zeros((count, 2))]
        )
        self._choices = np.arange(float(len(self.actions)))[:, None]
        self._choices.setflags(write=False)

    def seen(self, state: int, cost: float, tick: int, time: float, stale: bool) -> Observation:
        vector = self._vectors[state].copy()
        vector[-2], vector[-1] = cost, stale
        return Observation(self.observation, vector, tick, time)

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        """Where no cost is measured, the table's mean stands in."""
        state, cost = readings.vector.tolist()
        last = state_of(previous) if previous else 0
        if not math.isfinite(cost) and self.outcomes:
            cost = self.outcomes.expected_costs.item(last, round(applied[0])) if previous else 0
        known, priced = state.is_integer() and 0 <= state < len(self.states), math.isfinite(cost)
        values = (int(state) if known else last, cost if priced else 0.0)
        return self.seen(*values, readings.tick, readings.time, not (known and priced))

    def imagine(self, state: NDArray[np.float64] | float, tick: int = 0) -> Observation:
        return self.seen(int(np.ravel(state)[0]), 0.0, tick, 0.0, False)

    def project(self, observation: Observation, action: Action) -> Limited:
        if observation.vector.item(-1):
            return Limited(self.rest, "a reading is missing")
        if not math.isfinite(wish := action.item(0)):
            return Limited(self.rest, "the action is not finite")
        if not 0 <= (index := round(wish)) < len(self.actions):
            return Limited(self.rest, "there is no such action")
        if not self.permitted.item(state_of(observation), index):
            return Limited(self.rest, "a forbidden action")
        return Limited(self._choices[index])

    def allowed(self, observation: Observation) -> NDArray[np.bool_]:
        stale = observation.vector.item(-1)
        allowed: NDArray[np.bool_] = self.permitted[state_of(observation)]
        return np.equal(self._choices[:, 0], self.rest) if stale else allowed

    def cost(self, transition: Transition) -> float:
        return float(transition.after.vector.item(-2))

    def dynamics(self) -> Dynamics | None:
        return _Drawn(self, self.outcomes) if self.outcomes else None

    @cached_property
    def mdp(self) -> "Mdp | None":
        from scipy.sparse import csr_array

        from steadyhand.plugins.solvers.mdp import Mdp

        if not (table := self.outcomes):
            return None
        named = table.following != ANYWHERE
        entries = table.chances[named], (table.pairs[named], table.following[named])
        moves = csr_array(entries, (self.permitted.size, len(self.states)))
        return Mdp(np.where(self.permitted, table.expected_costs, np.inf), moves)

    def terms(self) -> Terms | None:
        if not self.outcomes:
            return None
        spread = float(np.ptp(self.outcomes.expected_costs[self.permitted])) or 1.0
        return Terms(
            allowance=0.1,
            stake=_STAKE_IN_SPREADS * spread,
            drip=spread / 1000,  # a controller that costs nothing would earn no allowance
            probation_memory_s=_PROBATION_TICKS * self.context.period_s,
            in_expectation=True,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        from steadyhand.plugins.plants.finite.account import FiniteAccount

        return FiniteAccount(self, make_controller(), terms)

    def alarms(self, observation: Observation) -> dict[str, str]:
        missing = "a reading is missing or names no state, so the safe action holds. Check it."
        return {"state": missing} if observation["stale"] else {}

    def view(self) -> View:
        return _FiniteView(self)

    def describe(self) -> Sequence[str]:
        line = (
            f"A finite plant of {len(self.states)} states and {len(self.actions)} actions. "
            f"Forbidden pairs: {np.count_nonzero(~self.permitted)}. In place of such an action, "
            f"and when the state is not known, it takes {self.settings.safe}."
        )
        return [line] if self.outcomes else [line, "With no table, only that limit is promised."]

    def _permitted(self) -> NDArray[np.bool_]:
        permitted, problems = np.ones((len(self.states), len(self.actions)), bool), Problems()
        if self.outcomes:
            permitted &= np.isfinite(self.outcomes.expected_costs)
        for state, actions in self.settings.forbidden.items():
            with problems.under(f"forbidden.{state}"):
                permitted[self.states.place(state), [*map(self.actions.place, actions)]] = False
        with problems.under("safe"):
            barring = np.flatnonzero(~permitted[:, self.actions.place(self.settings.safe)])
            if barring.size:
                where = ", ".join(self.states[each] for each in barring[:5])
                message = (
                    f"{self.settings.safe} is forbidden, or has no row, in {where}"
                    f"{' and more' * (barring.size > 5)}. Give an action that every state allows."
                )
                raise InputError(Problem("", message))
        problems.raise_any()
        return permitted


def state_of(observation: Observation) -> int:
    return int(observation.vector.item(0))


class _FiniteView(View):
    shown = MappingProxyType({"state": "State, by number", "last_cost": "Last tick's cost"})

    def __init__(self, plant: Finite) -> None:
        self._states = plant.states

    def states(self, observation: Observation) -> dict[str, str]:
        return {"action": f"in state {self._states[state_of(observation)]}"}


class _Drawn(Dynamics):
    def __init__(self, plant: Finite, outcomes: Outcomes) -> None:
        self._plant, self._outcomes = plant, outcomes

    def expected_cost(self, observation: Observation, action: Action) -> float:
        return float(self._outcomes.expected_costs.item(state_of(observation), int(action[0])))

    def sample(
        self, observation: Observation, action: Action, rng: np.random.Generator
    ) -> tuple[float, Observation]:
        """The cost is the mean, which leaves a planner less noise to average out."""
        plant, pair = self._plant, (state_of(observation), int(action.item(0)))
        state, _ = self._outcomes.draw(*pair, rng.random(), rng.random())
        time = observation.time + plant.context.period_s
        after = plant.seen(state, 0.0, observation.tick + 1, time, False)
        return self._outcomes.expected_costs.item(*pair), after


def _check_lists(settings: Finite.Settings) -> None:
    problems = Problems()
    for key, names in (("states", settings.states), ("actions", settings.actions)):
        if len(Names(key, names)) < len(names):
            problems.add(key, "a name comes twice, if letter case is ignored. Rename one.")
        if not (names or settings.file or settings.table is not None):
            problems.add(key, "missing. List them, or give a `table` or a `file`.")
    if len(settings.states) * len(settings.actions) > MOST_PAIRS:
        problems.add("states", f"with the actions they make over {MOST_PAIRS:,} pairs. Merge some.")
    for name, values in settings.features.items():
        if name in ("state", "last_cost", "stale") or "." in name:
            problems.add(f"features.{name}", "this name is taken, or has a dot. Give another.")
        elif not values or len(values) != len(settings.states):
            problems.add(f"features.{name}", "list `states`, and give one number for each.")
    problems.raise_any()
