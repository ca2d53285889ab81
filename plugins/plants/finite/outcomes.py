"""The table of a finite plant: one row for each way in which an action can turn out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steadyhand.plugins.files.cells import Columns
from steadyhand.plugins.files.costs import COST_TITLES, costs_in
from steadyhand.plugins.files.names import Names
from steadyhand.plugins.files.table import read_table
from steadyhand.plugins.files.text import read_text
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Section, SiteFile
from steadyhand.runtime.spaces import Vector

Indices: TypeAlias = NDArray[np.intp]

ANYWHERE = -1
"""In place of the next state: any, each as likely as another."""
MOST_PAIRS = 2_000_000
_MOST_LINES = 1_000_000
_ROUNDING = 0.002  # lets three chances of 0.333 pass for a whole
_REQUIRED = {
    "state": ("state", "from", "from state"),
    "action": ("action",),
    "next": ("next", "next state", "to", "to state"),
}
_OPTIONAL = {"chance": ("chance", "probability", "prob", "p"), **COST_TITLES}


class Tabled(Section):
    table: str | None = Field(
        None,
        description="CSV text, with the columns state, action, next, chance, and cost or reward.",
    )
    file: SiteFile | None = Field(None, description="A CSV file, in place of `table`.")


@dataclass(frozen=True)
class Outcomes:
    """The rows are in the order of their pairs. A pair is state × len(actions) + action."""

    states: Names
    actions: Names
    pairs: Indices
    following: Indices
    chances: Vector
    costs: Vector

    @cached_property
    def expected_costs(self) -> Vector:
        """By state and action. A pair that has no row costs infinitely much."""
        size = len(self.states) * len(self.actions)
        costs = np.full(size, np.inf)
        costs[self.pairs] = np.bincount(self.pairs, self.chances * self.costs)[self.pairs]
        return costs.reshape(len(self.states), -1)

    def rows_at(self, pairs: Any, luck: float) -> Any:
        """Return the row that comes true for each pair, given a uniform number below 1."""
        return self._ends.searchsorted(pairs + luck * (1 - 1e-8), "right")

    def draw(self, state: int, action: int, luck: float, landing: float) -> tuple[int, float]:
        """Return the next state and the cost, given two uniform numbers below 1."""
        row = self.rows_at(state * len(self.actions) + action, luck)
        following = self.following.item(row)
        if following == ANYWHERE:
            following = int(landing * len(self.states))
        return following, self.costs.item(row)

    @cached_property
    def _ends(self) -> Vector:
        """Each pair's rows share out the interval from its own number to the next."""
        earlier_pairs = np.unique(self.pairs, return_inverse=True)[1]
        ends = self.pairs + (self.chances.cumsum() - earlier_pairs).clip(0, 1)
        return np.where(np.diff(self.pairs, append=-1), self.pairs + 1.0, ends)


def read_outcomes(
    settings: Tabled, states: Sequence[str], actions: Sequence[str]
) -> Outcomes | None:
    """Read the section's table, if it has one. Names that are not given are taken from it."""
    if settings.file and settings.table is not None:
        raise InputError(Problem("file", "there is a `table` too. Keep one of them."))
    if settings.file:
        return _read(settings.file, read_text(settings.file), states, actions)
    if settings.table is None:
        return None
    try:
        return _read(Path(), settings.table, states, actions)
    except InputError as error:
        places = ((", ".join(filter(None, ["table", p.place])), p) for p in error.problems)
        raise InputError(*(replace(p, place=place, file="") for place, p in places)) from None


def _read(path: Path, text: str, states: Sequence[str], actions: Sequence[str]) -> Outcomes:
    if text.count("\n") > _MOST_LINES:
        message = f"has over {_MOST_LINES:,} lines. Merge some states, or write a plant for it."
        raise InputError(Problem("", message, str(path)))
    columns = read_table(path, text, _REQUIRED, _OPTIONAL)
    cells = {name: columns.texts(name) for name in _REQUIRED}
    costs = costs_in(columns, path)
    chances = [
        1 if each is None else each for each in columns.numbers("chance", 0, 1, optional=True)
    ]
    columns.raise_any()

    state_names = Names("state", states or [name for name in cells["state"] if name != "*"])
    action_names = Names("action", actions or cells["action"])
    if len(state_names) * len(action_names) > MOST_PAIRS:
        message = f"has over {MOST_PAIRS:,} pairs of a state and an action. Merge some."
        raise InputError(Problem("", message, str(path)))
    pairs = state_names.column(columns, "state") * len(action_names)
    pairs += action_names.column(columns, "action")
    following = state_names.column(columns, "next", also={"*": ANYWHERE})
    columns.raise_any()

    shares = _shares(columns, pairs, np.array(chances, float))
    order = np.argsort(pairs, kind="stable")
    order = order[shares[order] > 0]
    return Outcomes(
        state_names, action_names, pairs[order], following[order], shares[order], costs[order]
    )


def _shares(columns: Columns, pairs: Indices, chances: Vector) -> Vector:
    """Return the chances, scaled so that those of each pair add up to exactly 1."""
    totals = np.bincount(pairs, chances)[pairs]
    first_rows = np.unique(pairs, return_index=True)[1]
    states, actions = columns.texts("state"), columns.texts("action")
    for row in first_rows[np.abs(totals[first_rows] - 1) > _ROUNDING].tolist():
        found = f"the chances of {actions[row]} in {states[row]} add up to {totals[row]:.4g}"
        columns.complain(row, None, f"{found}. Make them add up to 1; an empty `chance` is 1")
    columns.raise_any()
    return chances / totals
