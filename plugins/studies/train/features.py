"""What a network is shown, both in numpy for training and as the start of its ONNX graph.

Where a plant's parts are alike there is one row for each part: its own fields, their means over
all parts, and the fields that they share. Otherwise there is one row, which decides every part.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steadyhand.plugins.studies.train.graph import Graph
from steadyhand.plugins.studies.transitions import Floats
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.cues import Cues

# From hour and weekday, as sin(clock @ rates + phases): the day, its half, and the week.
_RATES = 2 * np.pi * np.array([[1, 1, 2, 2, 1 / 7, 1 / 7], [0, 0, 0, 0, 24 / 7, 24 / 7]]) / 24
_PHASES = np.pi / 2 * np.array([0, 1, 0, 1, 0, 1.0])
_SHORTEST_DAILY_PERIOD_S = 1.0  # a faster loop is never trained through a whole day


class Features:
    def __init__(self, plant: Plant) -> None:
        cues, layout = getattr(plant, "cues", Cues()), plant.observation
        self.plant = plant
        places = np.arange(layout.size)
        fields = [field for field in layout.fields if field.name in (cues.fields or layout.where)]
        own = [f for f in fields if cues.alike and f.parts == plant.action.field.parts]
        shared = [places[layout.locate(f.name)] for f in fields if f not in own]
        self._own = np.array([places[layout.locate(field.name)] for field in own], int).T
        self._shared = np.concatenate([places[:0], *shared])
        self._in_play = places[layout.locate(cues.alike.in_play)] if cues.alike else None
        self._cost_by = places[layout.locate(cues.alike.cost_by)] if cues.alike else None
        self._daily = plant.context.period_s >= _SHORTEST_DAILY_PERIOD_S
        self.rows = plant.action.low.size if cues.alike else 1
        self.outputs = plant.action.low.size // self.rows
        """How many of the action's values each row decides."""

    def __call__(self, observations: Floats, clocks: Floats) -> Floats:
        """Return the features by tick, row and column."""
        shared = [observations[:, None, self._shared]]
        if self._daily:
            shared.append(np.sin(clocks @ _RATES + _PHASES)[:, None])
        if self._in_play is None:
            return np.concatenate(shared, axis=2, dtype=np.float32)
        own = observations[:, self._own] * observations[:, self._in_play, None]
        common = np.concatenate([own.mean(axis=1, keepdims=True), *shared], 2, dtype=np.float32)
        return np.concatenate([own, common.repeat(self.rows, axis=1)], axis=2)

    def in_play(self, observations: Floats) -> NDArray[np.bool_]:
        """Return, by tick and row, whether the action matters."""
        if self._in_play is None:
            return np.ones((len(observations), 1), bool)
        return observations[:, self._in_play] > 0

    def by_row(self, actions: ArrayLike) -> Floats:
        return np.asarray(actions, np.float32).reshape(-1, self.rows, self.outputs)

    def costs_by_row(self, costs: Floats, next_observations: Floats) -> Floats:
        if self._cost_by is None:
            return costs[:, None]
        weights = next_observations[:, self._cost_by]
        shares: Floats = costs[:, None] * weights / weights.sum(axis=1, keepdims=True).clip(1e-12)
        return shares

    def export(self, graph: Graph) -> tuple[str, str | float]:
        """Add the inputs. Return the features by row, and a column that is 1 for rows in play."""
        observation = graph.input("observation", self.plant.observation.size)
        common = [graph("Gather", observation, self._shared)] if self._shared.size else []
        if self._daily:
            angles = graph("MatMul", graph.input("clock", 2), _RATES)
            common.append(graph("Sin", graph("Add", angles, _PHASES)))
        if self._in_play is None:
            return graph("Unsqueeze", graph("Concat", *common, axis=0), [0]), 1.0
        in_play = graph("Gather", observation, self._in_play[:, None])
        own = graph("Mul", graph("Gather", observation, self._own), in_play)
        row = graph("Concat", graph("ReduceMean", own, [0], keepdims=0), *common, axis=0)
        return graph("Concat", own, graph("Expand", row, [self.rows, 1]), axis=1), in_play
