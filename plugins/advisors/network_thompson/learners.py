"""Thompson sampling with dynamic episodes, for a stack of small linear systems at once.

Each learner believes θ = [A B]ᵀ Gaussian, its columns sharing the precision Λ. From samples
z = (state, input) → y of unit noise:

    Λ += z·zᵀ        h += z·yᵀ        μ = Λ⁻¹·h

An episode ends once it is longer than the last, or det Λ has doubled. The next holds the optimal
gain of a fresh draw, which must also settle the nominal model at the rate δ or faster.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.linear.riccati import solve_all
from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import Stateful

_DRAWS = (2, 8, 30, 60)  # a hundred in all, in rounds, since a round costs more than its draws
_MOST_DRAWN_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True)
class Known:
    """What is not learnt, with an entry for each learner."""

    a: Vector
    b: Vector
    q: Vector
    r: Vector
    gain: Vector
    """The nominal model's K, which serves when no draw does."""
    slowest: Vector
    """δ."""


class Learners(Stateful):
    kept = ("precision", "evidence", "gain", "age", "fallbacks", "_last_length", "_began_with")

    def __init__(self, known: Known, mean: Vector, spread: Vector, least_ticks: int = 0) -> None:
        """`mean` is the prior's θ, and `spread` the standard deviation of each of its rows."""
        self._known, self._least_ticks = known, least_ticks
        count, width = spread.shape
        self.precision: Vector = np.eye(width) / spread[:, None] ** 2
        self.evidence: Vector = self.precision @ mean
        self.gain = known.gain.copy()
        self.age = np.zeros(count, dtype=np.int64)
        """Ticks of the episode so far."""
        self.fallbacks = 0
        """Episodes for which every draw was rejected."""
        self._last_length = np.full(count, least_ticks)
        self._began_with = np.zeros(count)

    @property
    def mean(self) -> Vector:
        return np.linalg.solve(self.precision, self.evidence).astype(float)

    def learn(self, learners: NDArray[np.intp], causes: Vector, effects: Vector) -> None:
        """Take a sample of unit noise in each row, for the learner of the same row."""
        np.add.at(self.precision, learners, causes[:, :, None] * causes[:, None])
        np.add.at(self.evidence, learners, causes[:, :, None] * effects[:, None])

    def learn_all(self, learner: int, causes: Vector, effects: Vector) -> None:
        """Take many samples for one learner."""
        self.precision[learner] += causes.T @ causes
        self.evidence[learner] += causes.T @ effects

    def most_informative(self, learner: int, causes: Vector) -> int:
        """Return the row z with the largest zᵀ·Λ⁻¹·z."""
        doubts = (causes @ np.linalg.inv(self.precision[learner]) * causes).sum(axis=1)
        return int(doubts.argmax())

    def tick(self, rng: np.random.Generator) -> None:
        """Start the episodes that are due, and count a tick of each."""
        certainty, age = np.linalg.slogdet(self.precision).logabsdet, self.age
        over = (age > self._last_length) | (certainty > self._began_with + np.log(2))
        due = np.flatnonzero((age == 0) | (over & (age > self._least_ticks)))
        if due.size:
            self._last_length[due] = np.maximum(age[due], self._least_ticks)
            self._began_with[due], age[due] = certainty[due], 0
            self._draw_gains(due, rng)
        age += 1

    def _draw_gains(self, waiting: NDArray[np.intp], rng: np.random.Generator) -> None:
        self.gain[waiting] = self._known.gain[waiting]
        for draws in _DRAWS:
            batches = np.array_split(waiting, 1 + waiting.size * draws // _MOST_DRAWN_AT_ONCE)
            waiting = np.concatenate([self._try(batch, draws, rng) for batch in batches])
            if not waiting.size:
                return
        self.fallbacks += waiting.size

    def _try(
        self, learners: NDArray[np.intp], draws: int, rng: np.random.Generator
    ) -> NDArray[np.intp]:
        """Hold the gain of each one's first acceptable draw, and return those that had none."""
        known, each = self._known, learners.repeat(draws)
        root = np.linalg.cholesky(self.precision[each])
        luck = root @ rng.standard_normal(self.evidence[each].shape)
        drawn = np.linalg.solve(self.precision[each], self.evidence[each] + luck).mT
        a, b = np.split(drawn, [known.a.shape[-1]], axis=2)
        _, gains, solved = solve_all(a, b, known.q[each], known.r[each])
        rates = settling_rates(known.a[each], known.b[each], gains)
        accepted = (solved & (rates <= known.slowest[each])).reshape(-1, draws)
        found = accepted.any(axis=1)
        first = np.arange(learners.size) * draws + accepted.argmax(axis=1)
        self.gain[learners[found]] = gains[first[found]]
        return learners[~found]


def settling_rates(a: Vector, b: Vector, gain: Vector) -> Vector:
    """Return the spectral radius of each closed loop."""
    return np.asarray(np.abs(np.linalg.eigvals(a - b @ gain)).max(axis=1))
