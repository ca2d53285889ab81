"""What a method takes for the state: a row of a table, or numbers to regress on."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.menu import Choosing
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.cues import Cues
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import Positive
from steadyhand.runtime.spaces import Observation, Vector
from steadyhand.runtime.state import State

_MOST_NUMBERS = 2_000_000  # that a method keeps, which is 16 MB to save
_MOST_TERMS = 200


class Seeing(Choosing):
    state: list[str] | None = Field(
        None,
        description='Fields to go by, as "name" or "name.part". Default: those the plant suggests.',
    )


class Binning(Seeing):
    bins: dict[str, Positive] = Field(
        {}, description="Continuous fields to go by as well, each with the width of a bin."
    )


class Input(NamedTuple):
    """One value of the observation."""

    place: int
    name: str
    levels: tuple[str, ...]


def inputs_of(plant: Plant, names: Sequence[str] | None) -> list[Input]:
    """Return the values that `names` select. By default those are the plant's cues, or all."""
    layout = plant.observation
    labels = (
        (f"{field.name}.{part}".rstrip("."), field.levels)
        for field in layout.fields
        for part in field.parts or ("",)
    )
    everything = [Input(place, *label) for place, label in enumerate(labels)]
    if names is None:
        cued = getattr(plant, "cues", Cues()).fields
        names = cued or [name for name in layout.where if name != "stale"]
    chosen, problems = [], Problems()
    for name in names:
        try:
            chosen += everything[layout.locate(name)]
        except ValueError as error:
            problems.add("state", str(error))
    problems.raise_any()
    return list({each.place: each for each in chosen}.values())


class Table:
    """A row of numbers for each state that has been met. When it is full, the stalest goes."""

    def __init__(self, plant: Plant, settings: Binning, shape: tuple[int, ...]) -> None:
        widths = _widths(plant, settings.bins)
        self.inputs = _discrete(plant, settings.state, widths)
        self._widths = {each.place: 1.0 for each in self.inputs} | widths
        self.identity = (self.inputs, self._widths)
        self._shape = shape
        self._most_rows = _MOST_NUMBERS // (math.prod(shape) + len(self._widths))
        self._rows: dict[tuple[float, ...], Vector] = {}

    @property
    def is_single(self) -> bool:
        """Whether it tells no two states apart."""
        return not self._widths

    def row(self, observation: Observation) -> Vector:
        """Return the row, to be changed in place. It starts at 0."""
        value = observation.vector.item
        key = tuple([value(place) // width for place, width in self._widths.items()])
        if (row := self._rows.pop(key, None)) is None:
            row = np.zeros(self._shape)
            if len(self._rows) >= self._most_rows:
                del self._rows[next(iter(self._rows))]
        self._rows[key] = row
        return row

    def save(self) -> State:
        return [np.array(list(self._rows), float), np.array(list(self._rows.values()))]

    def restore(self, state: State) -> None:
        self._rows = dict(zip(map(tuple, state[0].tolist()), state[1], strict=True))


class Terms:
    """Products of the inputs, up to a degree. With `by_level`, each level has a term instead."""

    def __init__(self, inputs: Sequence[Input], degree: int, arms: int, *, by_level: bool) -> None:
        discrete = [each for each in inputs if by_level and each.levels]
        self._numeric = [each.place for each in inputs if each not in discrete]
        count = len(self._numeric)
        self.size = math.comb(count + degree, degree) - 1 + sum(len(d.levels) for d in discrete)
        if self.size > _MOST_TERMS or arms * (self.size + 1) ** 2 > _MOST_NUMBERS:
            message = (
                f"{self.size} terms for each of {arms} actions are too many to fit. Name fewer "
                "fields, or ones with fewer levels, or lower `degree`."
            )
            raise InputError(Problem("state", message))
        # The last factor is 1, and makes up the products of lower degree.
        factors = [*combinations_with_replacement(range(count + 1), degree)][:-1]
        self._factors = np.array(factors, np.intp).reshape(-1, degree)
        levels = [(each.place, level) for each in discrete for level in range(len(each.levels))]
        self._places, self._levels = np.array(levels, np.intp).reshape(-1, 2).T

    def __call__(self, vectors: Vector, origin: Vector) -> Vector:
        """Return 1 and the terms, by row. Products about a typical `origin` lose no digits."""
        one = np.ones((len(vectors), 1))
        values = np.concatenate([(vectors - origin)[:, self._numeric], one], axis=1)
        products = values[:, self._factors].prod(axis=2)
        return np.concatenate([one, products, vectors[:, self._places] == self._levels], axis=1)


def _widths(plant: Plant, bins: Mapping[str, float]) -> dict[int, float]:
    try:
        return {
            each.place: width for name, width in bins.items() for each in inputs_of(plant, [name])
        }
    except InputError as error:
        raise InputError(*(Problem("bins", each.message) for each in error.problems)) from None


def _discrete(
    plant: Plant, names: Sequence[str] | None, binned: Mapping[int, float]
) -> list[Input]:
    inputs = inputs_of(plant, names)
    if names is None:
        cued = [each for each in inputs if each.levels]
        return cued or [e for e in inputs_of(plant, [*plant.observation.where]) if e.levels]
    if loose := [each.name for each in inputs if not each.levels and each.place not in binned]:
        message = (
            f'{loose[0]} is continuous. Give it a width, as in bins = {{ "{loose[0]}" = 0.1 }}.'
        )
        raise InputError(Problem("state", message))
    return inputs
