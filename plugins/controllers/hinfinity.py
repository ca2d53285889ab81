"""H-infinity state feedback (Başar and Bernhard, 1995): the gain for the worst disturbance.

From rest, Σ cost ≤ γ²·Σ‖w‖² for every disturbance, while no input limit binds.

    S = P·(I + (B·R⁻¹·Bᵀ − I/γ²)·P)⁻¹        P = Q + AᵀSA        K = R⁻¹·Bᵀ·S·A
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.linear.model import Model, root
from steadyhand.plugins.plants.linear.regulated import regulated
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_ROUNDS = 5000
_PRECISION = 1e-5
_FREQUENCIES = 1025


class Resonance(NamedTuple):
    """w_t = direction·turnᵗ, and its gain to (√Q·x, √R·u)."""

    gain: float
    turn: complex
    direction: Vector


class HInfinity:
    class Settings(Section):
        margin: float = Field(
            1.05,
            ge=1.001,
            le=1e6,
            description="γ, as a multiple of the least that any gain can reach.",
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        model = regulated(plant, constant=True).model
        self.level = settings.margin * least_level(model)
        gain = _gain(model, self.level)
        if gain is None:
            raise InputError(Problem("margin", "its recursion does not settle here. Raise it."))
        self.gain = gain

    def propose(self, observation: Observation) -> Action:
        action: Action = -self.gain.dot(observation["state"])
        return action


def least_level(model: Model) -> float:
    """Return γ*. It is no less than √‖P‖ of LQR, and LQR's own peak gain bounds it above."""
    low = math.sqrt(np.linalg.eigvalsh(model.cost_to_go)[-1])
    high = 2 * peak_gain(model, model.gain)
    while high - low > _PRECISION * high:
        level = (low + high) / 2
        low, high = (level, high) if _gain(model, level) is None else (low, level)
    return high


def peak_gain(model: Model, gain: Vector) -> float:
    return resonance(model, gain).gain


def resonance(model: Model, gain: Vector) -> Resonance:
    """Find, on a grid of frequencies, the w that is amplified most under u = −K·x."""
    closed = model.a - model.b @ gain
    weight, one = root(model.q + gain.T @ model.r @ gain), np.eye(len(closed))

    def response(turn: complex) -> Vector:
        return np.asarray(weight @ np.linalg.inv(turn * one - closed))

    turns = np.exp(1j * np.linspace(0, np.pi, _FREQUENCIES)).tolist()
    worst = max(turns, key=lambda turn: float(np.linalg.norm(response(turn), 2)))
    _, gains, directions = np.linalg.svd(response(worst))
    return Resonance(float(gains[0]), worst, directions[0].conj())


def _gain(model: Model, level: float) -> Vector | None:
    """Return None if no gain reaches `level`."""
    steer, one = np.linalg.solve(model.r, model.b.T), np.eye(len(model.a))
    contest = model.b @ steer - one / level**2
    value = model.q
    for _ in range(_ROUNDS):
        if np.linalg.eigvalsh(value)[-1] >= level**2:
            return None
        ahead = value @ np.linalg.inv(one + contest @ value) @ model.a
        last, value = value, model.q + model.a.T @ ahead
        value = (value + value.T) / 2
        if np.abs(value - last).max() <= 1e-11 * np.abs(value).max():
            return np.asarray(steer @ ahead)
    return None
