"""The balance that bad advice may spend.

    a = λ·(increase of h) + ρ        h: the largest abs(Σ basis) so far
    B' = min(b, B + a + c̄ − c)

The cap makes the promise hold over every stretch: old savings cannot be gambled again.
"""

from collections import deque
from typing import NamedTuple

from steadyhand.runtime.accounts import Entry, Exposure, Statement, Terms
from steadyhand.runtime.state import State


class Books(NamedTuple):
    """The ledger after some entry."""

    balance: float
    peak_balance: float
    """The cap, unless the stake has been raised and is still to be earned."""
    trusted_cost: float = 0.0
    basis: float = 0.0
    peak_basis: float = 0.0
    entries: int = 0
    cost: float = 0.0
    worst_excess: float = 0.0

    def less(self, amount: float) -> "Books":
        balance = self.balance - amount
        worst = max(self.peak_balance - balance, self.worst_excess)
        return self._replace(balance=balance, worst_excess=worst)

    def capped(self, cap: float) -> "Books":
        return self._replace(
            balance=min(self.balance, cap), peak_balance=min(self.peak_balance, cap)
        )


class Ledger:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.cap = terms.spendable * terms.stake
        self._history = deque([Books(self.cap, self.cap)])
        self._charges: dict[int, float] = {}
        """By the entry that each came after, since revising that must not undo it."""

    @property
    def books(self) -> Books:
        return self._history[-1]

    @property
    def worst_excess(self) -> float:
        """The most by which any stretch has passed its allowance."""
        return self.books.worst_excess

    def book(self, statement: Statement) -> None:
        for _ in range(statement.withdrawn):
            self._history.pop()
        for entry in statement.entries:
            books = self._after(entry)
            charge = self._charges.get(books.entries)
            self._history.append(books.less(charge) if charge else books)
        while len(self._history) > statement.revisable + 1:
            self._charges.pop(self._history.popleft().entries, None)

    def charge(self, amount: float, *, floor: float) -> None:
        """Take up to `amount` outside any entry, leaving at least `floor`."""
        books = self.books
        if (amount := min(amount, books.balance - floor)) > 0:
            self._charges[books.entries] = self._charges.get(books.entries, 0.0) + amount
            self._history[-1] = books.less(amount)

    def save(self) -> State:
        return {"history": list(self._history), "charges": list(self._charges.items())}

    def restore(self, state: State) -> None:
        """The stake may have been changed since. A larger one has to be earned."""
        history = map(Books._make, state["history"])
        self._history = deque(books.capped(self.cap) for books in history)
        self._charges = dict(state["charges"])

    def admits(self, exposure: Exposure) -> bool:
        """Whether the balance would still cover the reserve after the worst case."""
        return exposure.reserve <= self._after(Entry(exposure.excess, 0.0, exposure.basis)).balance

    def stake_for(self, exposure: Exposure) -> float:
        """Return the least stake at which the same entries would have left `exposure` admitted."""
        balance = self._after(Entry(exposure.excess, 0.0, exposure.basis)).balance
        return (self.cap - balance + exposure.reserve) / self.terms.spendable

    def _after(self, entry: Entry) -> Books:
        books = self.books
        basis = books.basis + entry.basis
        peak = max(books.peak_basis, abs(basis))
        allowed = self.terms.allowance * (peak - books.peak_basis) + self.terms.drip * entry.ticks
        # In this order `min` passes NaN on, and a NaN balance admits nothing.
        balance = min(books.balance + allowed + entry.trusted_cost - entry.cost, self.cap)
        highest = max(books.peak_balance, balance)
        worst = max(highest - balance, books.worst_excess)
        trusted_cost, cost = books.trusted_cost + entry.trusted_cost, books.cost + entry.cost
        return Books(balance, highest, trusted_cost, basis, peak, books.entries + 1, cost, worst)
