"""Three exact solvers for a finite Markov decision process with the discount γ.

    V(s) = min_a c(s, a) + γ·Σ P(s' | s, a)·V(s')

Each works on V = h + g/(1 − γ), where h has a mean of 0. That keeps the numbers small as γ nears
1, and a move to a state drawn uniformly adds nothing to h, so it needs no entries in P.
See Puterman, Markov Decision Processes (1994), chapter 6.
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from steadyhand.runtime.spaces import Vector

Rule: TypeAlias = NDArray[np.intp]
"""An action for each state."""

_PRECISION = 1e-9  # as a share of the largest cost
_MOST_STEPS = 10**10  # of value iteration, in entries of P: under a minute
_LONGEST_PROGRAMME_S = 60
_KRYLOV_STATES, _KRYLOV_STEPS = 500, 300
_REFINEMENTS = 3


class TooLargeError(Exception):
    """A solver has given up."""


class Values(NamedTuple):
    relative: Vector
    """h."""
    mean_cost: float
    """g."""

    def totals(self, discount: float) -> Vector:
        """Return V."""
        return self.relative + self.mean_cost / (1 - discount)


@dataclass(frozen=True, eq=False)
class Mdp:
    costs: Vector
    """By state and action, and infinite where that is forbidden."""
    moves: sparse.csr_array
    """P, with a row for each entry of `costs`. What a row lacks of 1 goes to all states alike."""

    @property
    def tolerance(self) -> float:
        return _PRECISION * float(np.abs(self.costs[np.isfinite(self.costs)]).max())

    def backup(self, relative: Vector, discount: float) -> Vector:
        """Return c + γ·P·h, by state and action."""
        totals: Vector = self.costs + discount * (self.moves @ relative).reshape(self.costs.shape)
        return totals

    def greedy(self, values: Values, discount: float) -> Rule:
        """Of actions that are equally good take the first, so that every solver gives one rule."""
        totals = self.backup(values.relative, discount)
        rule: Rule = np.argmax(totals <= totals.min(axis=1)[:, None] + 10 * self.tolerance, axis=1)
        return rule

    def evaluate(self, rule: Rule, discount: float) -> Values:
        """Solve h + g = c + γ·P·h for one rule.

        Iteration is quick where states mix fast, and elimination where they do not.
        """
        from scipy.sparse.linalg import bicgstab

        count, actions = self.costs.shape
        matrix, costs = self.equations(np.arange(count) * actions + rule, discount)
        if count > _KRYLOV_STATES:
            with np.errstate(all="ignore"):
                solution, _ = bicgstab(matrix, costs, rtol=1e-14, maxiter=_KRYLOV_STEPS)
            if np.abs(matrix @ solution - costs).max() <= self.tolerance / 100:
                return Values(solution[:-1], solution[-1])
        return _eliminated(matrix[:-1, :-1], costs[:-1])

    def equations(self, pairs: Rule, discount: float) -> tuple[sparse.csr_array, Vector]:
        """Return both sides of h + g − γ·P·h = c for each pair, and last of mean h = 0."""
        count, actions = self.costs.shape
        own = sparse.eye_array(count, format="csr")[pairs // actions]
        blocks = [
            [own - discount * self.moves[pairs], np.ones((pairs.size, 1))],
            [np.full((1, count), 1 / count), None],
        ]
        return sparse.block_array(blocks, format="csr"), np.append(self.costs.ravel()[pairs], 0)


def _eliminated(matrix: sparse.csr_array, costs: Vector) -> Values:
    """Factor I − γ·P alone, since the dense row for h's mean would fill the factors.

    That is nearly singular as γ nears 1, and further rounds win back the digits that are lost.
    """
    from scipy.sparse.linalg import splu

    solve = splu(matrix.tocsc()).solve
    per_unit, relative, mean_cost = solve(np.ones(costs.size)), np.zeros(costs.size), 0.0
    for _ in range(_REFINEMENTS):
        relative = relative + solve(costs - mean_cost - matrix @ relative)
        shift = relative.mean() / per_unit.mean()
        relative, mean_cost = relative - shift * per_unit, mean_cost + shift
    return Values(relative, mean_cost)


def value_iteration(mdp: Mdp, discount: float) -> Values:
    """Stop by MacQueen's bounds: V is within γ/(1 − γ) times the span of the last change."""
    relative, tolerance = np.zeros(len(mdp.costs)), mdp.tolerance
    for _ in range(_MOST_STEPS // (mdp.moves.nnz + mdp.costs.size + 10_000)):
        best = mdp.backup(relative, discount).min(axis=1)
        change, relative = np.ptp(best - relative), best - best.mean()
        if discount * change <= max((1 - discount) * tolerance, 1e-14 * np.ptp(best)):
            return Values(relative, float(best.mean()))
    raise TooLargeError


def policy_iteration(mdp: Mdp, discount: float) -> Values:
    """An action changes only for one that is clearly better, so rounding cannot make a cycle."""
    rule, states = mdp.costs.argmin(axis=1), np.arange(len(mdp.costs))
    while True:
        values = mdp.evaluate(rule, discount)
        totals = mdp.backup(values.relative, discount)
        least_gain = max(mdp.tolerance, 1e-13 * np.ptp(values.relative))
        better = totals.min(axis=1) < totals[states, rule] - least_gain
        if not better.any():
            return values
        rule = np.where(better, totals.argmin(axis=1), rule)


def linear_programme(mdp: Mdp, discount: float) -> Values:
    """Maximise ΣV, which is to say g, subject to V ≤ c + γ·P·V for every action."""
    from scipy.optimize import linprog

    matrix, costs = mdp.equations(np.flatnonzero(np.isfinite(mdp.costs)), discount)
    scale = np.abs(costs).max() or 1.0
    result = linprog(
        np.append(np.zeros(len(mdp.costs)), -1),
        *(matrix[:-1], costs[:-1] / scale, matrix[-1:], [0]),
        bounds=(None, None),
        method="highs-ipm",
        options={"time_limit": _LONGEST_PROGRAMME_S},
    )
    if not result.success:
        raise TooLargeError
    return Values(scale * result.x[:-1], scale * result.x[-1])
