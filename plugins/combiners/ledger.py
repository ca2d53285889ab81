"""The balance that bad advice may spend.

    a = λ·(increase of h) + ρ        h: the largest abs(Σ basis) so far
    B' = min(b, B + a + c̄ − c)

The cap makes the promise hold over every stretch: old savings cannot be gambled again.
"""

from collections import deque
from typing import NamedTuple

from steadyhand.runtime.accounts import Entry, Exposure, Statement, Terms


class Books(NamedTuple):
    """The ledger after some entry."""

    balance: float
    lowest_balance: float
    trusted_cost: float = 0.0
    basis: float = 0.0
    peak_basis: float = 0.0


class Ledger:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.cap = terms.spendable * terms.stake
        self._history = deque([Books(self.cap, self.cap)])

    @property
    def books(self) -> Books:
        return self._history[-1]

    @property
    def worst_excess(self) -> float:
        """The most by which any stretch has passed its allowance."""
        return self.cap - self.books.lowest_balance

    def book(self, statement: Statement) -> None:
        for _ in range(statement.withdrawn):
            self._history.pop()
        for entry in statement.entries:
            self._history.append(self._after(entry))
        while len(self._history) > statement.revisable + 1:
            self._history.popleft()

    def admits(self, exposure: Exposure) -> bool:
        """Whether the balance would still cover the reserve after the worst case."""
        return exposure.reserve <= self._after(Entry(exposure.excess, 0.0, exposure.basis)).balance

    def _after(self, entry: Entry) -> Books:
        books = self.books
        basis = books.basis + entry.basis
        peak = max(books.peak_basis, abs(basis))
        allowed = self.terms.allowance * (peak - books.peak_basis) + self.terms.drip * entry.ticks
        # In this order `min` passes NaN on, and a NaN balance admits nothing.
        balance = min(books.balance + allowed + entry.trusted_cost - entry.cost, self.cap)
        lowest = min(balance, books.lowest_balance)
        return Books(balance, lowest, books.trusted_cost + entry.trusted_cost, basis, peak)
