"""Trusted controllers for the chasing setting, which need no forecast.

The Steiner point (Bubeck, Klartag, Lee, Li and Sellke, 2020) is the mean, over directions, of the
feasible point that is furthest that way. On *nested* sets within a radius r it moves at most d·r
in d dimensions. On sets that are not nested it has no bound, and it ignores every other cost.

The functional Steiner point (Sellke, 2020; Argue, Gupta, Guruganesh and Tang, 2020) costs at most
d + 1 times the hindsight optimum, for convex costs. Here d = 1, where with the work function W:

    G = W + f        W' = min_y G(y) + ‖x − y‖        x = (min_y [G + y] − min_y [G − y]) / 2

The optimum in that bound is the best course on the controller's grid.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.chasing import chasing
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Section
from steadyhand.runtime.spaces import Action, Observation, Vector


class Steiner:
    def __init__(self, plant: Plant) -> None:
        self._plant = chasing(plant, convex=True)
        if self._plant.corners(self._plant.imagine(0.0)) is None:
            raise InputError(Problem("use", "it needs an action of 1 or 2 values. Choose another."))

    def propose(self, observation: Observation) -> Action:
        corners = self._plant.corners(observation)
        assert corners is not None
        return steiner_point(corners)


def steiner_point(corners: Vector) -> Vector:
    """Each corner of a polygon counts by its exterior angle."""
    if len(corners) <= 2:
        return np.asarray(corners.mean(axis=0))
    sides = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
    angles = np.abs(np.angle(sides / np.roll(sides, 1)))
    return np.asarray(angles @ corners / angles.sum())


class FunctionalSteiner(Remembering):
    kept = ("_work",)

    class Settings(Section):
        points: int = Field(1001, ge=3, le=100_001, strict=True, description="On its grid.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._plant = chasing(plant, convex=True)
        if plant.action.low.size > 1:
            raise InputError(Problem("use", "it needs an action of one value. Choose another."))
        self._grid = np.linspace(plant.action.low, plant.action.high, settings.points)
        self._along = self._plant.distance(self._grid, self._grid[0])
        self._work: Vector | None = None

    def propose(self, observation: Observation) -> Action:
        plant, grid, along = self._plant, self._grid, self._along
        work = plant.distance(grid, plant.state(observation)) if self._work is None else self._work
        total = work + plant.hitting(observation, grid)
        if (ends := plant.corners(observation)) is not None:
            total[(grid[:, 0] < ends.min()) | (grid[:, 0] > ends.max())] = np.inf
        below = np.minimum.accumulate(total - along)
        above = np.minimum.accumulate((total + along)[::-1])[::-1]
        work = np.minimum(below + along, above - along)
        self._work = work - work.min()
        return np.array([np.interp((above[0] - below[-1]) / 2, along, grid[:, 0])])
