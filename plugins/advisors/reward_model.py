"""A supervised model of each action's cost, fitted once to a log. It takes the cheapest.

It keeps to actions that the log has often enough. It suits actions that do not affect later
states, and a log whose actions depended on nothing that `state` leaves out: otherwise it takes
coincidence for cause. Nothing is guaranteed.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.menu import Menu
from steadyhand.plugins.decision.states import Input, Seeing, Terms, inputs_of
from steadyhand.plugins.files.cells import Columns
from steadyhand.plugins.files.costs import COST_TITLES, costs_in
from steadyhand.plugins.files.names import Names
from steadyhand.plugins.files.table import read_table
from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.solvers.ridge import Ridges
from steadyhand.plugins.studies.transitions import read_transitions
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import SiteFile
from steadyhand.runtime.spaces import Action, Observation, Vector

Log = tuple[Vector, Vector, Vector]
"""Observations, actions and costs, by row."""

_BLOCK_ROWS = 10_000
_LARGEST = 1e15


class RewardModel:
    class Settings(Seeing):
        log: SiteFile = Field(
            description="A recording (.db), or a CSV file with the fields of `state`, the action, "
            "and cost or reward."
        )
        degree: int = Field(
            2, ge=1, le=3, strict=True, description="Above 1, products of fields are terms too."
        )
        support: int = Field(
            5, ge=1, strict=True, description="The fewest rows on which it trusts an action."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._menu = menu = Menu(plant, settings)
        inputs = inputs_of(plant, settings.state)
        self._terms = Terms(inputs, settings.degree, len(menu), by_level=True)
        observations, actions, costs = _read(plant, inputs, settings.log)
        arms = np.array([-1 if arm is None else arm for arm in map(menu.arm, actions)])
        self._origin = observations.mean(axis=0)
        ridges, usable = Ridges(len(menu), self._terms.size), np.flatnonzero(arms >= 0)
        for rows in np.array_split(usable, 1 + usable.size // _BLOCK_ROWS):
            ridges.add(arms[rows], self._terms(observations[rows], self._origin), costs[rows])
        self._weights, self._supported = ridges.weights(), ridges.counts >= settings.support
        if not self._supported.any():
            message = f"has no action in {settings.support} rows or more. Give a longer log."
            raise InputError(Problem("", message, str(settings.log)))
        self._plant = plant

    def propose(self, observation: Observation) -> Action:
        costs = self._weights @ self._terms(observation.vector[None], self._origin)[0]
        arm = self._menu.best(observation, np.where(self._supported, costs, np.inf))
        return self._menu.actions[arm] if self._supported[arm] else self._plant.safe(observation)


def _read(plant: Plant, inputs: Sequence[Input], path: Path) -> Log:
    if path.suffix.lower() == ".db":
        log = read_transitions(plant, path)
        return log.observations.astype(float), log.actions.astype(float), log.costs.astype(float)
    field = plant.action.field
    parts = [f"{field.name}.{part}".rstrip(".") for part in field.parts or ("",)]
    titles = {each.name: [each.name] for each in inputs}
    titles |= {part: [part, "action"] if len(parts) == 1 else [part] for part in parts}
    columns = read_table(path, read_text(path), titles, COST_TITLES)
    costs = costs_in(columns, path)
    observations = np.zeros((costs.size, plant.observation.size))
    for each in inputs:
        observations[:, each.place] = _values(columns, each.name, each.levels)
    actions = np.column_stack([_values(columns, part, field.levels) for part in parts])
    columns.raise_any()
    return observations, actions, costs


def _values(columns: Columns, title: str, levels: Sequence[str]) -> Vector:
    if levels:
        return Names(title, levels).column(columns, title).astype(float)
    return np.array(columns.numbers(title, -_LARGEST, _LARGEST), float)
