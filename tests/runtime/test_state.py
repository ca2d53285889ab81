"""State is saved and restored whole, as plain data."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
import pytest

from steadyhand.plugins.combiners.ledger import Ledger
from steadyhand.runtime.accounts import Entry, Statement, Terms
from steadyhand.runtime.spaces import Field, Layout, Observation
from steadyhand.runtime.state import Stateful, decode, encode

LAYOUT = Layout([Field("x", "", "", ("a", "b"))])


def through_bytes(state):
    texts, binaries = zip(*encode(state), strict=True)
    return decode("".join(texts), b"".join(binaries), LAYOUT)


class Pair(NamedTuple):
    low: float
    high: float


class Counter(Stateful):
    kept = ("count",)
    count = 0


class Keeper(Stateful):
    kept = ("_mask", "_recent", "_pair", "_seen", "_counter", "_data", "_never_set")

    def __init__(self):
        self._mask, self._recent = np.zeros((2, 1), dtype=bool), deque(maxlen=2)
        self._pair, self._counter = Pair(0, 0), Counter()
        self._seen = self._data = None


def test_kept_attributes_come_back_as_they_were_when_saved():
    old, new = Keeper(), Keeper()
    old._mask[1], old._pair, old._data = True, Pair(0.1 + 0.2, math.inf), b"\0\xff"
    old._recent.extend([1, np.int64(2), 3])
    old._seen, old._counter.count = Observation(LAYOUT, np.array([-0.0, 1 / 3]), 7, 0.5), 4
    state = old.save()
    old._mask[0] = True
    old._recent.clear()
    new.restore(through_bytes(state))
    assert new._mask.tolist() == [[False], [True]]
    assert (new._recent, new._recent.maxlen) == (deque([2, 3]), 2)
    assert (new._pair.low, new._pair.high, new._data) == (0.1 + 0.2, math.inf, b"\0\xff")
    assert (new._seen["x"].tobytes(), new._seen.tick) == (old._seen.vector.tobytes(), 7)
    assert new._counter.count == 4


@pytest.mark.parametrize("value", [object(), np.array([object()])])
def test_objects_are_refused_rather_than_pickled(value):
    with pytest.raises(TypeError, match="cannot be saved"):
        list(encode({"value": value}))


def test_a_charge_outlasts_a_revision_of_the_entries_before_it():
    ledger, gain = Ledger(Terms(0.0, 10.0, 1.0)), Entry(0.0, 5.0, 0.0)
    ledger.book(Statement([gain], revisable=2))
    ledger.charge(4, floor=0)
    restored = Ledger(ledger.terms)
    restored.restore(through_bytes(ledger.save()))
    restored.book(Statement([gain, Entry(1.0, 0.0, 0.0)], withdrawn=1, revisable=2))
    assert restored.books.balance == 10 - 4 - 1


def test_a_charge_stops_at_its_floor_and_never_raises_the_balance():
    ledger = Ledger(Terms(0.0, 10.0, 1.0))
    ledger.charge(math.inf, floor=3)
    ledger.charge(1, floor=8)
    assert ledger.books.balance == 3
