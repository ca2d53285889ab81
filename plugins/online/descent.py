"""Online convex optimisation on a ball: gradient descent, and the Newton step.

Gradient descent (Zinkevich, 2003) with the step c/√Σ‖g‖² has regret at most
(D²/2c + c)·√Σ‖g‖² on a set of diameter D, whatever the units of the loss. The online Newton step
(Hazan, Agarwal and Kale, 2007) has regret O(d·ln T) on exp-concave losses in d dimensions.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import Stateful

_REFACTOR_EVERY = 1000  # rank-one updates of an inverse drift


class Optimiser(Stateful, Protocol):
    point: Vector

    def update(self, gradient: Vector) -> None:
        """Step against the gradient of the latest loss at `point`, and stay within the ball."""


class GradientDescent(Optimiser):
    """`retention` under 1 forgets old gradients: it never goes numb, and forfeits the bound."""

    kept = ("point", "_squares")

    def __init__(self, start: Vector, radius: float, rate: float, retention: float = 1.0) -> None:
        self.point = start
        self._radius, self._rate, self._retention = radius, rate, retention
        self._squares = 0.0

    def update(self, gradient: Vector) -> None:
        flat = gradient.ravel()
        self._squares = self._retention * self._squares + float(flat.dot(flat))
        step = self._rate / math.sqrt(1e-12 + self._squares)
        self.point = within_ball(self.point - step * gradient, self._radius)


class NewtonStep(Optimiser):
    """S' = S + g·gᵀ, and then θ − S⁻¹g/γ is projected in the norm of S. `caution` is γ."""

    kept = ("point", "_curvature", "_inverse", "_steps")

    def __init__(self, start: Vector, radius: float, caution: float) -> None:
        self.point = start
        self._radius, self._caution = radius, caution
        self._curvature: Vector = np.eye(start.size) / (2 * radius * caution) ** 2
        self._inverse = np.linalg.inv(self._curvature)
        self._steps = 0

    def update(self, gradient: Vector) -> None:
        flat = gradient.ravel()
        self._curvature += np.outer(flat, flat)
        self._steps += 1
        if self._steps % _REFACTOR_EVERY:
            spread = self._inverse @ flat
            self._inverse -= np.outer(spread, spread) / (1 + flat @ spread)
        else:
            self._inverse = np.linalg.inv(self._curvature)
        point = self.point.ravel() - self._inverse @ flat / self._caution
        if np.linalg.norm(point) > self._radius:
            values, vectors = np.linalg.eigh(self._curvature)
            pull = values * (point @ vectors)
            point = vectors @ shrunk_to(self._radius, lambda shift: pull / (values + shift))
        self.point = point.reshape(self.point.shape)


def within_ball(point: Vector, radius: float) -> Vector:
    flat = point.ravel()
    length = math.sqrt(flat.dot(flat))
    return point if length <= radius else point * (radius / length)


def shrunk_to(radius: float, shrink: Callable[[float], Vector]) -> Vector:
    """Return `shrink(s)` at the least s > 0 that brings it within the radius. It falls with s."""
    low, high = 1e-30, 1e30
    for _ in range(48):
        middle = math.sqrt(low * high)
        point = shrink(middle)
        low, high = (middle, high) if point.dot(point) > radius**2 else (low, middle)
    return shrink(high)
