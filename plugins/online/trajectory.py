"""Plans for one episode, by iterative LQR (Li and Todorov, 2004), within the input limits.

It finds a local optimum, and the exact one in a single pass if the plant is linear and no limit
binds. Limits are handled as by Tassa, Mansard and Todorov (2014): an input at its limit gets no
feedback. The model's second derivatives are left out, so the input's curvature is at least R.
"""

from typing import NamedTuple

import numpy as np

from steadyhand.plugins.plants.linear.model import root
from steadyhand.plugins.plants.linear.regulated import Regulated
from steadyhand.runtime.spaces import Action, Vector

_PASSES = 50
_HALVINGS = 10
_CONVERGED = 1e-6


class Plan(NamedTuple):
    """u = ū + L·(x − x̄), with one row of each for every tick."""

    states: Vector
    inputs: Vector
    feedback: Vector

    def action(self, step: int, state: Vector) -> Action:
        return self.inputs[step] + self.feedback[step] @ (state - self.states[step])  # type: ignore[no-any-return]


def optimise(plant: Regulated, drift: Vector, start: Plan | None = None) -> Plan:
    """Plan for the model with `drift`, one row a tick, added to it. By default start from LQR."""
    if start is None:
        feedback = np.array([-plant.model_at(step).gain for step in range(len(drift))])
        start = Plan(np.zeros_like(drift), np.zeros(feedback.shape[:2]), feedback)
    plan, cost = roll_out(plant, start, drift)
    for _ in range(_PASSES):
        change, feedback = improvement(plant, plan.states, plan.inputs)
        before, plan = cost, plan._replace(feedback=feedback)
        for share in 0.5 ** np.arange(_HALVINGS):
            trial = roll_out(plant, plan._replace(inputs=plan.inputs + share * change), drift)
            if trial[1] <= cost:
                plan, cost = trial
                break
        if before - cost <= _CONVERGED * cost:
            break
    return plan


def roll_out(plant: Regulated, plan: Plan, drift: Vector) -> tuple[Plan, float]:
    """Return the course that following `plan` would take, and its cost."""
    assert plant.episode is not None
    states, inputs = np.empty_like(plan.states), np.empty_like(plan.inputs)
    state, cost = np.array(plant.episode.start, dtype=float), 0.0
    for step, push in enumerate(drift):
        action = plan.action(step, state).clip(plant.action.low, plant.action.high)
        states[step], inputs[step] = state, action
        cost += plant.model.cost(state, action)
        state = plant.step(step, state, action) + push
    return Plan(states, inputs, plan.feedback), cost


def improvement(plant: Regulated, states: Vector, inputs: Vector) -> tuple[Vector, Vector]:
    """The backward pass: return the change k to each input, and the feedback L around it."""
    q, r = plant.model.q, plant.model.r
    changes, feedbacks = np.zeros_like(inputs), np.zeros((*inputs.shape, len(q)))
    slope, curvature = np.zeros(len(q)), np.zeros_like(q)
    for step in reversed(range(len(states))):
        state, action = states[step], inputs[step]
        a, b = plant.jacobians(step, state, action)
        by_input, cross = r @ action + slope @ b, b.T @ curvature @ a
        bowl = r + b.T @ curvature @ b
        change, free = _least(bowl, by_input, plant.action.low - action, plant.action.high - action)
        feedback = feedbacks[step]
        feedback[free] = -np.linalg.solve(bowl[free][:, free], cross[free])
        changes[step] = change
        slope = q @ state + slope @ a + (bowl @ change + by_input) @ feedback + change @ cross
        closed = a + b @ feedback
        curvature = q + feedback.T @ r @ feedback + closed.T @ curvature @ closed
    return changes, feedbacks


def _least(bowl: Vector, slope: Vector, low: Vector, high: Vector) -> tuple[Vector, list[int]]:
    """Minimise ½·kᵀ·bowl·k + slope·k in a box. Return k, and which entries are off its sides."""
    change = -np.linalg.solve(bowl, slope)
    if (change < low).any() or (change > high).any():
        from scipy.optimize import lsq_linear

        scale, top = root(bowl), np.maximum(high, low + 1e-12)
        change = lsq_linear(scale, scale @ change, (low, top), method="bvls").x
    return change.astype(float), np.flatnonzero((low < change) & (change < high)).tolist()
