import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyhand.plugins.combiners.ledger import Ledger
from steadyhand.runtime.accounts import Entry, Exposure, Statement, Terms

TERMS = Terms(allowance=0.1, stake=10, probation_memory_s=1, drip=0.01)
costs = st.floats(0, 20)
entries = st.lists(st.builds(lambda cost, trusted: Entry(cost, trusted, trusted), costs, costs))


@given(entries)
def test_the_worst_excess_is_that_of_the_worst_window(booked):
    ledger = Ledger(TERMS)
    ledger.book(Statement(booked))
    excess = [entry.cost - 1.1 * entry.trusted_cost - 0.01 for entry in booked]
    windows = [sum(excess[i:j]) for j in range(len(excess) + 1) for i in range(j + 1)]
    assert ledger.worst_excess == pytest.approx(max(windows), abs=1e-9)


@given(entries, entries, entries)
def test_a_revision_leaves_no_trace_of_what_it_withdrew(kept, withdrawn, revised):
    ledger, clean = Ledger(TERMS), Ledger(TERMS)
    ledger.book(Statement(kept + withdrawn, revisable=len(withdrawn)))
    ledger.book(Statement(revised, withdrawn=len(withdrawn)))
    clean.book(Statement(kept + revised))
    assert ledger.books == clean.books


def test_savings_above_the_stake_cannot_be_gambled_again():
    ledger = Ledger(TERMS)
    ledger.book(Statement([Entry(0, 1000, 0)]))
    assert ledger.admits(Exposure(excess=6, reserve=4, basis=0))
    assert not ledger.admits(Exposure(excess=6, reserve=4.1, basis=0))
    assert not ledger.admits(Exposure(excess=-100, reserve=10.1, basis=0))


@pytest.mark.parametrize(("stake", "balance"), [(5, 4), (10, 7), (30, 7)])
def test_a_change_of_stake_is_no_excess(stake, balance):
    before = Ledger(Terms(allowance=0, stake=10, probation_memory_s=1))
    before.book(Statement([Entry(2, 0, 0)]))
    ledger = Ledger(Terms(allowance=0, stake=stake, probation_memory_s=1))
    ledger.restore(before.save())
    assert ledger.worst_excess == 2
    ledger.book(Statement([Entry(1, 0, 0)]))
    assert ledger.books.balance == balance
    assert ledger.worst_excess == (2 if stake == 5 else 3)


def test_the_allowance_follows_the_peak_of_a_signed_total():
    ledger = Ledger(Terms(allowance=0.1, stake=10, probation_memory_s=1))
    ledger.book(Statement([Entry(9, 0, 0), *(Entry(c, c, c) for c in (-20, 15, -15, -5))]))
    assert ledger.books.balance == pytest.approx(1 + 0.1 * 25)


@pytest.mark.parametrize("exposure", [Exposure(float("nan"), 0, 0), Exposure(0, float("nan"), 0)])
def test_nan_is_never_admitted(exposure):
    assert not Ledger(TERMS).admits(exposure)


def test_the_books_add_up_and_the_drip_goes_by_ticks():
    ledger = Ledger(TERMS)
    ledger.book(Statement([Entry(5, 1, 0), Entry(3, 2, -4, ticks=50)]))
    assert (ledger.books.cost, ledger.books.trusted_cost) == (8, 3)
    assert (ledger.books.entries, ledger.books.basis) == (2, -4)
    assert ledger.books.balance == pytest.approx(10 - 5 + 0.1 * 4 + 51 * 0.01)


def test_a_reserve_that_is_just_covered_is_admitted():
    assert Ledger(TERMS).admits(Exposure(excess=0, reserve=10, basis=0))


def test_a_charge_stops_at_its_floor_and_counts_as_excess():
    ledger = Ledger(TERMS)
    for amount, floor, balance in [(0.5, 0, 9.5), (100, 4, 4), (1, 6, 4)]:
        ledger.charge(amount, floor=floor)
        assert (ledger.books.balance, ledger.worst_excess) == (balance, 10 - balance)


def test_charges_outlast_a_revision_of_the_entry_before_them_and_a_restart():
    ledger = Ledger(Terms(allowance=0, stake=10, probation_memory_s=1))
    ledger.book(Statement([Entry(1, 0, 0), Entry(1, 0, 0)], revisable=2))
    ledger.charge(2, floor=0)
    ledger.charge(1, floor=0)
    again = Ledger(ledger.terms)
    again.restore(ledger.save())
    again.book(Statement([Entry(0.5, 0, 0), Entry(0.25, 0, 0)], withdrawn=1))
    assert again.books.balance == 10 - 1 - 0.5 - 3 - 0.25


def test_only_what_can_still_be_revised_is_kept():
    ledger = Ledger(TERMS)
    for _ in range(10):
        ledger.charge(0.1, floor=0)
        ledger.book(Statement([Entry(0, 0, 0)], revisable=2))
    assert [len(kept) for kept in ledger.save().values()] == [3, 2]


def test_the_stake_for_an_exposure_is_the_least_that_admits_it():
    def after_a_loss(stake):
        ledger = Ledger(Terms(allowance=0.1, stake=stake, probation_memory_s=1, spendable=0.8))
        ledger.book(Statement([Entry(3, 0, 0)]))
        return ledger

    exposure = Exposure(excess=6, reserve=4, basis=20)
    stake = after_a_loss(10).stake_for(exposure)
    assert stake == pytest.approx((3 + 6 + 4 - 0.1 * 20) / 0.8)
    assert [after_a_loss(stake + more).admits(exposure) for more in (-1e-9, 1e-9)] == [False, True]
