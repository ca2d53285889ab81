"""Constrained linear MPC, and its robust form (Chisci, Rossiter and Zappa, 2001).

    u_k = −K·x_k + v_k        minimise Σ_{k<N} v_kᵀ·M·v_k,  which is the cost beyond LQR's

Limits are imposed for the horizon and on until LQR has settled. With a `disturbance` bound, those
k ticks ahead are tightened by Σ_{j<k} |Fʲ|·w, so that a problem that is feasible once stays so, and
the state keeps its limits under every such disturbance. That needs an exact model and its own
proposals applied. When no input can keep the state's limits, only the inputs' are kept.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.counterfactual import settling_ticks
from steadyhand.plugins.plants.linear.model import Model, root
from steadyhand.plugins.plants.linear.regulated import Row, regulated
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_SETTLED = 1e-9
_LARGEST_PROBLEM = 5_000_000  # entries in its matrix


class Mpc:
    class Settings(Section):
        horizon: int = Field(20, ge=1, le=500, strict=True, description="Ticks that it plans.")
        state_low: Row | None = Field(None, description="The least value of each state.")
        state_high: Row | None = Field(None, description="The greatest value of each state.")
        disturbance: Row | None = Field(
            None, description="The largest push on each state in a tick. This makes it robust."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        model = regulated(plant, constant=True).model
        least, most, push = _per_state(settings, len(model.a))
        ticks = settings.horizon + settling_ticks([model], _SETTLED)
        if 2 * ticks * sum(model.b.shape) * settings.horizon * len(model.r) > _LARGEST_PROBLEM:
            raise InputError(Problem("horizon", "the problem is too large. Shorten it."))
        low, high = plant.action.low, plant.action.high
        self._gain = model.gain
        self._unscale = np.linalg.inv(root(model.input_curvature)).astype(float)
        limits = np.append(most, high), np.append(least, low)
        self._full = _Limits(model, self._unscale, settings.horizon, ticks, *limits, push)
        if (self._full.room < 0).any():
            message = "the limits do not hold at rest, or leave no room for the disturbance."
            raise InputError(Problem("disturbance", f"{message} Widen them, or lower it."))
        free = np.full(len(model.a), np.inf)
        limits = np.append(free, high), np.append(-free, low)
        horizon = settings.horizon
        self._inputs = _Limits(model, self._unscale, horizon, horizon, *limits, 0 * push)

    def propose(self, observation: Observation) -> Action:
        state = observation["state"]
        action: Action = -self._gain @ state
        for limits in (self._full, self._inputs):
            if (changes := limits.least_change(state)) is not None:
                return np.asarray(action + self._unscale @ changes[: action.size])
        return action


class _Limits:
    """G·s ≤ room − E·x, where s = √M·v. Each tick limits its input and the state that follows."""

    def __init__(
        self,
        model: Model,
        unscale: Vector,
        horizon: int,
        ticks: int,
        high: Vector,
        low: Vector,
        push: Vector,
    ) -> None:
        states, inputs = model.b.shape
        state = np.eye(states, states + horizon * inputs)
        spread = np.zeros(states + inputs)
        rows, room = [], []
        for tick in range(ticks):
            action = -model.gain @ state
            if tick < horizon:
                action[:, states + tick * inputs :][:, :inputs] += unscale
            spread[:states] += np.abs(state[:, :states]) @ push
            state = model.a @ state + model.b @ action
            rows += [state, action, -state, -action]
            room += [high - spread, -low - spread]
            spread[states:] += np.abs(action[:, :states]) @ push
        binding = np.isfinite(np.concatenate(room))
        self.room = np.concatenate(room)[binding]
        self._by_state, self._by_change = np.hsplit(np.vstack(rows)[binding], [states])

    def least_change(self, state: Vector) -> Vector | None:
        """Solve for the shortest s as Lawson and Hanson do, or return None if there is none."""
        slack = self.room - self._by_state @ state
        size = self._by_change.shape[1]
        if (scale := -slack.min()) <= 0:
            return np.zeros(size)
        from scipy.optimize import nnls

        matrix, target = -np.vstack([self._by_change.T, slack / scale]), np.eye(size + 1)[-1]
        residual = matrix @ nnls(matrix, target, maxiter=30 * slack.size)[0] - target
        return -scale * residual[:-1] / residual[-1] if residual[-1] < -1e-10 else None


def _per_state(settings: Mpc.Settings, states: int) -> list[Vector]:
    problems, rows = Problems(), []
    for name, default in (("state_low", -np.inf), ("state_high", np.inf), ("disturbance", 0.0)):
        rows.append(np.array(getattr(settings, name) or [default] * states, dtype=float))
        if rows[-1].size != states:
            problems.add(name, f"give {states} numbers, one for each state.")
    if (rows[-1] < 0).any():
        problems.add("disturbance", "give sizes, which are not negative.")
    problems.raise_any()
    return rows
