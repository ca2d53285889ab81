"""Draws each tick's outcome from a table: the plant's, or one that the plant does not know."""

import numpy as np
from pydantic import ConfigDict, Field

from steadyhand.plugins.plants.finite.outcomes import ANYWHERE, Tabled, read_outcomes
from steadyhand.plugins.plants.finite.plant import Finite
from steadyhand.runtime.contracts import Outcome
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.stepped import Changing, Stepped

_TICKS = 2000
_MOST_HINDSIGHT_STEPS = 10**8
_NO_TABLE = "the plant has no table. Give one here, as `table` or `file`, to simulate it."


class FiniteSimulator(Stepped):
    class Settings(Tabled):
        model_config = ConfigDict(coerce_numbers_to_str=True)

        first_state: str | None = Field(None, description="Default: the first of the states.")
        noise: NonNegative = Field(
            0, description="The standard deviation of normal noise that is added to each cost."
        )

    def __init__(self, plant: Finite, settings: Settings) -> None:
        super().__init__(plant, Changing(shift_after=None, noise=0))
        self.duration_s = _TICKS * self._period_s
        self._noise, self._permitted = settings.noise, plant.permitted
        self._forbidden = {
            (state.casefold(), action.casefold())
            for state, actions in plant.settings.forbidden.items()
            for action in actions
        }
        problems = Problems()
        with problems.under("first_state"):
            self._first = plant.states.place(settings.first_state or plant.states[0])
            self.state = np.array([self._first, 0.0])
        if table := read_outcomes(settings, plant.states, plant.actions) or plant.outcomes:
            self._table, self._possible = table, np.isfinite(table.expected_costs)
            for state, action in np.argwhere(plant.permitted & ~self._possible)[:5]:
                pair = f"{plant.actions[action]} in {plant.states[state]}"
                problems.add("table", f"has no row for {pair}. Add one, or forbid it in the plant.")
        elif not plant.context.has_devices:
            problems.add("table", _NO_TABLE)
        problems.raise_any()

    def seed(self, rng: np.random.Generator) -> None:
        """A site that drives devices needs no table until it is simulated."""
        if not hasattr(self, "_table"):
            raise InputError(Problem("simulator.table", _NO_TABLE))
        super().seed(rng)
        self._dice, self._shake = self._streams()

    def step(self, tick: int, action: Action) -> dict[str, float]:
        """The luck is the same whatever is done. An action that has no row does nothing."""
        state, cost = int(self.state[0]), 0.0
        luck = self._dice.random(2).tolist()
        if self._has_row(action):
            state, cost = self._table.draw(state, int(action[0]), *luck)
        cost += self._noise * self._shake.standard_normal()
        self.state = np.array([state, cost])
        return {"cost": cost}

    def allows(self, tick: int, action: Action) -> bool:
        if not self._has_row(action):
            return False
        names = self._table.states[int(self.state[0])], self._table.actions[int(action[0])]
        return tuple(map(str.casefold, names)) not in self._forbidden

    def outcome(self) -> Outcome:
        cost = float(self._costs.total())
        mean = cost / self._ticks if self._ticks else None
        return Outcome(cost, self._violations, {"mean_cost": mean})

    def hindsight(self, duration_s: float) -> float | None:
        """Work backwards from the last tick, knowing every throw of the dice."""
        table, ticks, pairs = (
            self._table,
            self.ticks_in(duration_s),
            np.flatnonzero(self._permitted),
        )
        if ticks * (pairs.size + 100) > _MOST_HINDSIGHT_STEPS:
            return None
        dice, shake = self._streams()
        to_go: Vector = np.zeros(len(table.states))
        starts = np.searchsorted(pairs, np.arange(to_go.size) * len(table.actions))
        for luck, landing in dice.random((ticks, 2))[::-1]:
            rows = table.rows_at(pairs, luck)
            following = table.following[rows]
            following[following == ANYWHERE] = int(landing * to_go.size)
            to_go = np.minimum.reduceat(table.costs[rows] + to_go[following], starts)
        return float(to_go[self._first] + self._noise * shake.standard_normal(ticks).sum())

    def _has_row(self, action: Action) -> bool:
        row, index = self._possible[int(self.state[0])], float(action[0])
        return index.is_integer() and 0 <= index < row.size and bool(row[int(index)])

    def _streams(self) -> list[np.random.Generator]:
        return np.random.default_rng(self._seed).spawn(2)
