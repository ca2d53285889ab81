"""The budget's own rules, on a plant whose account can be followed by hand.

An action u costs u more than the shadow's, and leaves a reserve of u. The stake is 10.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

from steadyhand import InputError
from steadyhand.plugins.combiners.budget import Budget, terms_of
from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Terms, Trial
from steadyhand.runtime.contracts import Advice, Context, Policy, Setup, Transition
from steadyhand.runtime.spaces import ActionSpace, Field

TERMS = Terms(allowance=0.1, stake=10, probation_memory_s=1e12, worst_loss_per_s=2)
RECOVERY = -1


class Rest(Policy):
    def propose(self, observation):
        return np.zeros(1)


class ToyTrial(Trial):
    def __init__(self, observation):
        self.observation = observation

    def settle(self, observation, action):
        self.observation = observation
        return -action[0]


class ToyAccount(Account):
    kept = ("tick",)
    resumes = has_trials = True
    basis = 0

    def __init__(self):
        self.starts = 0

    def settle(self, observation, applied):
        self.tick, self.starts = observation.tick, self.starts + (applied is None)
        return Statement([] if applied is None else [Entry(applied[0] + 1, 1, self.basis)])

    def resume(self, observation):
        self.tick = observation.tick
        return self.resumes

    def recovery(self, observation):
        assert observation.tick == self.tick
        return np.array([float(RECOVERY)])

    def exposure(self, observation, action):
        assert observation.tick == self.tick
        return Exposure(action[0], action[0], 0)

    def guard(self, observation, action):
        assert observation.tick == self.tick
        return np.array([2.0]) if action[0] == 1.5 else action

    def trial(self, observation):
        return ToyTrial(observation) if self.has_trials else None

    def describe(self):
        return ["By hand."]


class Toy(VectorPlant):
    def __init__(self, terms=TERMS):
        action = ActionSpace(Field("u", "", ""), np.array([-5.0]), np.array([15.0]))
        super().__init__(Context(1, None), [Field("x", "", "")], [], action)
        self._terms = terms

    def terms(self):
        return self._terms

    def account(self, make_controller, terms):
        assert (type(make_controller()), type(terms)) == (Rest, Terms)
        self.books = ToyAccount()
        return self.books


class Loop:
    def __init__(self, advisors=("a", "b"), terms=TERMS, **settings):
        self.plant, self.seen = Toy(terms), None
        self.budget = Budget(Setup(self.plant, Rest, advisors), Budget.Settings(**settings))

    def tick(self, *wishes, trial=None, applied=None):
        """Advisors a and b wish for these. Only a is heard on its trial."""
        before, self.seen = self.seen, self.plant.imagine(0, self.seen.tick + 1 if self.seen else 0)
        self.budget.settle(self.seen, before and Transition(before, self.applied, self.seen))
        trials = [None if trial is None else np.array([trial]), None]
        advice = [
            Advice(n, np.array([w], float), {}, t)
            for n, w, t in zip("ab", wishes, trials, strict=False)
        ]
        decision = self.budget.combine(self.seen, np.zeros(1), advice)
        self.applied = decision.action if applied is None else np.array([applied])
        return decision.action[0], decision.advised, decision.reason

    def restarted(self, state=None, **settings):
        other = Loop(**settings)
        other.budget.restore(self.budget.save() | (state or {}))
        other.seen, other.applied = self.seen, self.applied
        return other

    @property
    def balance(self):
        return self.budget.budget()["balance"]


@pytest.mark.parametrize(
    ("wishes", "decision"),
    [
        ((), (0, False, None)),
        ((5, 3), (5, True, None)),
        ((-9,), (-5, True, "an input limit")),
        ((1.5,), (2, True, "the guard made up a shortfall")),
        ((99,), (5, True, "the budget is spent")),  # 6/16 of the way from recovery to the limit
    ],
)
def test_the_first_advice_is_followed_as_far_as_limits_guard_and_balance_allow(wishes, decision):
    assert Loop().tick(*wishes) == decision


def test_what_is_left_of_the_balance_is_found_to_one_part_in_256():
    loop = Loop()
    loop.tick(applied=2 * 16 / 256)
    assert loop.tick(15)[0] == 5 - 16 / 256


def test_between_discrete_choices_there_is_no_compromise():
    loop = Loop()
    loop.plant.action = replace(loop.plant.action, field=Field("u", "", "", levels=("a", "b")))
    assert loop.tick(15) == (RECOVERY, True, "the budget is spent")


def test_the_guard_can_be_switched_off():
    assert Loop(guard=False).tick(1.5) == (1.5, True, None)


def test_a_spent_balance_leaves_recovery_and_the_books_say_so():
    loop = Loop()
    loop.tick(applied=12)
    assert loop.tick(3) == (RECOVERY, True, "the budget is spent")
    figures = {"trusted_cost": 1, "booked_cost": 13, "worst_excess": 12, "balance": -2}
    assert loop.budget.budget() == figures | {"allowance": 0.1, "stake": 10}


def test_the_controllers_own_action_needs_the_balance_too_but_no_excuse():
    loop = Loop()
    loop.tick(applied=11)
    assert loop.tick() == (-0.5, False, None)


@pytest.mark.parametrize(("lost", "alarm"), [(10, False), (10.01, True)])
def test_only_a_loss_past_the_whole_stake_is_an_alarm(caplog, lost, alarm):
    loop = Loop(terms=replace(TERMS, spendable=0.5))
    loop.tick(applied=lost)
    loop.tick(applied=-5)
    assert ("budget: overdrawn" in caplog.text) == alarm
    loop.tick()
    assert ("cleared after 1 ticks" in caplog.text) == alarm


@pytest.mark.parametrize(
    ("wish", "lost_s", "balance"), [(3, 0, 10), (3, 2, 6), (3, 99, 3), (-2, 99, 0)]
)
def test_lost_time_is_charged_at_the_worst_down_to_the_reserve(wish, lost_s, balance):
    loop = Loop()
    loop.tick(wish)
    loop.budget.interrupt(lost_s)
    assert loop.tick(-1) == (-1, True, None)
    assert loop.balance == balance
    loop.tick()
    assert loop.balance == min(10, balance + 1)  # booking has resumed


def test_a_shadow_that_must_start_afresh_costs_the_reserve_once():
    loop = Loop()
    loop.tick(4.75)
    loop.plant.books.resumes = False
    loop.budget.interrupt(2.5)
    for tick in (1, 2):
        loop.budget.settle(seen := loop.plant.imagine(0, tick), Transition(seen, None, seen))
        loop.budget.interrupt(0)
        assert loop.balance == 10 - 5 - 4.75


def test_after_state_is_lost_advice_waits_for_a_hundredth_of_the_stake():
    loop = Loop()
    loop.budget.interrupt(math.inf)
    loop.budget.interrupt(0)
    for earned in (0.09, 0.01 + 1e-9):
        _, advised, reason = loop.tick(-1, applied=-earned)
        assert (advised, reason.startswith("the saved state was lost")) == (False, True)
    assert loop.tick(-1, applied=0.1) == (-1, True, None)
    assert loop.tick(-1) == (-1, True, None)


def benched():
    loop = Loop()
    assert loop.tick(1, 2, trial=1.01, applied=0) == (1, True, None)
    assert loop.tick(1, 2, applied=0) == (2, True, None)
    return loop


def test_an_advisor_that_fails_its_trial_is_passed_over_until_it_does_well():
    loop = benched()
    assert loop.tick(1, trial=-1) == (0, False, "the advisor is on probation")
    assert loop.tick(1) == (1, True, None)
    assert {name: step[0].tick for name, step in loop.budget.trials().items()} == {"a": 3, "b": 3}


def test_probation_outlasts_an_interruption_and_a_restart_and_goes_by_name():
    loop = benched()
    loop.budget.interrupt(0)
    assert not loop.tick(1)[1]
    assert loop.budget.trials()["a"] == (loop.seen, None)
    assert not loop.restarted().tick(1)[1]
    assert loop.restarted(advisors=("b", "c")).tick(1)[1]


def test_there_are_no_trials_if_the_site_or_the_plant_has_none():
    unwanted, unable = Loop(probation=False), Loop()
    unable.plant.books.has_trials = False
    for loop in (unwanted, unable):
        loop.tick(1, trial=5)
        assert (loop.tick(1), loop.budget.trials()) == ((1, True, None), {})


@pytest.mark.parametrize(("state", "starts", "balance"), [({}, 0, 7), ({"account": {}}, 1, 10)])
def test_a_restart_books_the_last_action_unless_the_account_kept_nothing(state, starts, balance):
    loop = Loop()
    loop.tick(3)
    again = loop.restarted(state)
    again.tick()
    assert (again.plant.books.starts, again.balance) == (starts, balance)


def test_a_budget_that_joins_a_running_loop_starts_its_shadow():
    loop = Loop()
    loop.seen, loop.applied = loop.plant.imagine(0, 7), np.ones(1)
    loop.tick()
    assert (loop.plant.books.starts, loop.balance) == (1, 10)


@pytest.mark.parametrize(
    ("settings", "spendable"), [({}, 0.9), ({"stake": 2}, 0.75), ({"stake": 0.5}, 0.1)]
)
def test_a_small_stake_still_holds_back_the_shadows_error(settings, spendable):
    own = replace(TERMS, spendable=0.9, least_held_back=0.5, drip=3)
    terms = terms_of(Toy(own), Budget.Settings(**settings, guard=False))
    assert terms == replace(own, spendable=spendable, **settings)


@pytest.mark.parametrize(
    ("changes", "promise"),
    [
        ({}, "10%, plus a stake of 10.00."),
        ({"allowance": 0, "drip": 0.5}, "0%, plus 0.5 a tick, plus a stake of 10.00."),
        ({"least_held_back": 9}, "10%, plus a stake of 10.00."),
        ({"least_held_back": 9.5}, "10%, plus 10.50, since a stake of 10.00 cannot cover"),
    ],
)
def test_the_promise_is_stated_with_its_figures(changes, promise):
    ours, accounts = Loop(terms=replace(TERMS, **changes)).budget.describe()
    assert (f"an allowance of {promise}" in ours, accounts) == (True, "By hand.")


@pytest.mark.parametrize(
    ("expected", "words"), [(False, "time cost"), (True, "time expected cost")]
)
def test_a_promise_that_holds_only_in_expectation_says_so(expected, words):
    assert words in Loop(terms=replace(TERMS, in_expectation=expected)).budget.describe()[0]


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [({"terms": None}, "use: this plant cannot bound"), ({"allowance": 0}, "allowance: with no")],
)
def test_a_promise_that_cannot_be_kept_is_refused(settings, refusal):
    with pytest.raises(InputError, match=f"^{refusal}"):
        Loop(**settings)
