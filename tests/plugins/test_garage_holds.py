"""What the interlock counts one charger at, report by report. Each rule is tried at its edge."""

import copy

import numpy as np
import pytest

from tests.garages import charger, garage, observe, readings

LIMIT_A, SETTLE_S, START_S = 64, 5, 100
NAN = np.nan


class Bay:
    """A charger of 32 A, whose neighbour would take whatever it leaves. A third is never heard."""

    def __init__(self, found_a=20, drawn_a=NAN, **more):
        chargers = [charger(), charger(max_current_a=80), charger("apart")]
        self.plant = garage(
            chargers, LIMIT_A, plant__circuits__apart={"limit_a": 32}, plant__settle=f"{SETTLE_S}s"
        ).plant
        self.interlock, self.seen = self.plant.interlock(instant=False), observe(self.plant)
        self.wanted_a = 20
        self.first_held_a = self.report(0, found_a, drawn_a, **more)

    def report(
        self, at_s, pilot_a, drawn_a=NAN, *, age_s=0, plugged=1, fallback_a=NAN, send_a=None
    ):
        """Hear the charger, send it a pilot, and return what it is counted at."""
        report = readings(
            self.plant,
            0,
            plugged=[plugged, 1, NAN],
            pilot_a=[pilot_a, 0, NAN],
            current_l2_a=[drawn_a, 0, NAN],
            age_s=[age_s, 0, NAN],
            fallback_a=[fallback_a, 0, NAN],
            watchdog_s=START_S + 20,
        )
        self.stuck_a = self.interlock.inspect(report, START_S + at_s)["stuck_a"][0]
        self.wanted_a = self.wanted_a if send_a is None else send_a
        self.sent_a = self.interlock.release(self.seen, np.array([self.wanted_a, 0, 0.0]))[0]
        greedy = np.array([self.sent_a, 80, 0])
        return LIMIT_A - copy.deepcopy(self.interlock).release(self.seen, greedy)[1]


@pytest.mark.parametrize(
    ("found_a", "drawn_a", "held_a"), [(20, NAN, 20), (24, 0, 24), (20, 21, 21), (NAN, 0, 32)]
)
def test_at_first_it_counts_at_what_it_is_found_doing(found_a, drawn_a, held_a):
    assert Bay(found_a, drawn_a).first_held_a == held_a


def test_unmetered_a_lowering_counts_once_it_was_read_back_for_the_settling_time():
    bay = Bay()
    assert bay.report(10, 20, send_a=10) == 20
    assert bay.report(11, 10, age_s=1) == 20
    assert bay.report(15.9, 10) == 20
    assert bay.report(16, 10, age_s=0.1) == 20
    assert bay.report(16, NAN) == 20
    assert bay.report(16.5, 10, plugged=NAN) == 20
    assert bay.report(17, 10, age_s=1) == 10


def test_a_report_that_was_asked_for_before_a_write_confirms_nothing():
    bay = Bay()
    bay.report(10, 20, send_a=30)
    bay.report(11, 20, send_a=20)
    assert bay.report(11.4, 20, age_s=0.5) == 30
    assert bay.report(17, 20) == 30
    assert bay.report(22, 20) == 20


@pytest.mark.parametrize(
    ("before_a", "after_a", "held_a"), [(20, 10, 10), (18, 11, 11), (20, 11.5, 20), (17.5, 10, 20)]
)
def test_a_car_that_was_using_its_pilot_frees_room_once_it_is_seen_to_follow(
    before_a, after_a, held_a
):
    bay = Bay()
    bay.report(10, 20, before_a, send_a=10)
    assert bay.report(11, 10, after_a) == held_a


def test_whether_it_was_using_its_pilot_is_judged_when_that_is_lowered():
    bay = Bay()
    bay.report(10, 20, 20, send_a=10)
    assert bay.report(11, 10, 15) == 20
    assert bay.report(12, 10, 10) == 10


@pytest.mark.parametrize("raised", [{"pilot_a": 20, "send_a": 30}, {"pilot_a": 30}])
def test_a_low_current_proves_nothing_soon_after_a_raise_by_us_or_by_the_charger(raised):
    bay = Bay()
    assert bay.report(10, drawn_a=20, **raised) == 30
    bay.report(12, 30, 30, send_a=10)
    assert bay.report(14.9, 10, 10) == 30
    assert bay.report(15, 10, 10) == 10


def test_a_car_counts_at_what_it_draws_while_it_settles_and_then_only_past_the_meters_error():
    bay = Bay()
    assert (bay.report(4.9, 20, 21), bay.stuck_a) == (21, 0)
    assert (bay.report(5, 20, 21), bay.stuck_a) == (20, 0)
    assert (bay.report(11, 20, 22), bay.stuck_a) == (22, 22)


def test_a_pilot_that_is_ignored_is_called_stuck_after_fifteen_seconds():
    bay = Bay()
    bay.report(30, 20.04)
    bay.report(50, 20.04, send_a=10)
    assert bay.stuck_a == 0
    assert (bay.report(65, 20), bay.stuck_a) == (20, 0)
    assert (bay.report(65.1, 20), bay.stuck_a) == (20, 20)


def test_a_larger_fallback_is_counted_until_the_charger_itself_says_otherwise():
    bay = Bay()
    assert bay.report(1, 20, fallback_a=25) == 25
    assert bay.report(2, 20) == 25
    assert (bay.report(3, NAN, plugged=NAN, fallback_a=0), bay.stuck_a) == (25, 25)
    assert bay.report(4, 20, fallback_a=0) == 20


def test_one_that_falls_silent_keeps_its_room_for_good():
    bay = Bay()
    for at_s in (1, 1000, 2000):
        assert (bay.report(at_s, NAN, plugged=NAN, send_a=0), bay.stuck_a) == (20, 20)
    assert bay.report(2001, 0) == 20


def test_one_that_was_never_heard_has_fallen_back_after_its_watchdog_and_the_settling_time():
    bay = Bay(NAN, plugged=NAN)
    assert bay.report(20 + SETTLE_S, NAN, plugged=NAN, send_a=0) == 32
    assert bay.report(20.1 + SETTLE_S, NAN, plugged=NAN) == 0


@pytest.mark.parametrize(
    ("found_a", "sent_a", "stuck_a"),
    [
        ([[16, 16]], 10, [0, 0]),  # a lowering needs no room
        ([[-5, NAN]], 0, [0, 20]),
        ([[NAN, NAN], [16, NAN]], 0, [0, 20]),  # the 0 that it was sent meanwhile still stands
        ([[32, 0], [NAN, 0]], 10, [32, 0]),
    ],
)
def test_two_that_may_be_drawing_more_than_their_circuit_bears(found_a, sent_a, stuck_a):
    plant = garage(2, limit_a=20).plant
    interlock = plant.interlock(instant=False)
    for tick, pilots_a in enumerate(np.array(found_a)):
        report = interlock.inspect(
            readings(plant, tick, pilot_a=pilots_a, plugged=pilots_a * 0), tick
        )
        sent = interlock.release(observe(plant), np.array([10.0, 0]))
    assert (sent[0], report["stuck_a"].tolist()) == (sent_a, stuck_a)
