"""Limits in transit, against chargers and cars modelled here, apart from the simulator."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.garages import garage, readings

PERIOD_S = 0.5


class Depot:
    """Four chargers behind 32 A. Cars replay their pilot's history after a delay of their own."""

    def __init__(self, lags_ticks, found_a=6.0, metered=True, rest="0s"):
        self.plant = garage(
            fallback_a=6, site__period="500ms", plant__min_on="0s", plant__min_off=rest
        ).plant
        self.interlock = self.plant.interlock(instant=False)
        self.lags, self.metered = lags_ticks, metered
        self.history = [np.broadcast_to(found_a, 4).astype(float)] * 12
        self.seen, self.sent = None, self.plant.safe(None)

    def drawn_a(self):
        return np.array([self.history[-1 - lag][car] for car, lag in enumerate(self.lags)])

    def tick(self, advice, silent=False, loses_write=False, reboots=False):
        tick, held = len(self.history) - 12, self.history[-1]
        gone = np.where(silent, np.nan, 1)
        report = readings(
            self.plant,
            tick,
            plugged=gone,
            pilot_a=held * gone,
            current_l1_a=self.drawn_a() * gone if self.metered else np.nan,
            age_s=0 * gone,
            watchdog_s=60,
        )
        report = self.interlock.inspect(report, tick * PERIOD_S)
        self.seen = self.plant.estimate(self.seen, report, self.sent)
        action = self.plant.project(self.seen, np.array(advice, dtype=float)).action
        self.sent = self.interlock.release(self.seen, action)
        self.history.append(np.where(reboots, 6, np.where(loses_write, held, self.sent)))
        return self.drawn_a()


@given(st.integers(0, 2**32), st.lists(st.integers(0, 9), min_size=4, max_size=4), st.booleans())
def test_the_draw_never_passes_the_limit_under_swings_silence_and_reboots(seed, lags, metered):
    depot, rng = Depot(lags, metered=metered), np.random.default_rng(seed)
    advice, silent = np.zeros(4), np.zeros(4, dtype=bool)
    for _ in range(150):
        if rng.random() < 0.2:
            advice = 32.0 * (rng.random(4) < 0.4)
        silent ^= rng.random(4) < np.where(silent, 0.2, 0.02)
        lost = rng.random(4) < np.where(silent, 0.7, 0.1)
        drawn_a = depot.tick(advice, silent, lost, rng.random(4) < 0.01)
        assert drawn_a.sum() <= 32


def test_a_raise_follows_as_soon_as_the_lowering_is_measured():
    depot = Depot([2] * 4)
    for _ in range(30):
        depot.tick([32, 0, 0, 0])
    assert depot.sent.tolist() == [14, 0, 0, 0]
    sent = []
    for _ in range(5):
        depot.tick([0, 32, 0, 0])
        sent.append(depot.sent[1])
    assert sent == [6, 6, 6, 14, 14]


def test_with_no_meter_a_raise_waits_out_the_settling_time():
    depot = Depot([0] * 4, found_a=[14, 6, 6, 6], metered=False)
    for _ in range(30):
        depot.tick([0, 32, 0, 0])
        if depot.sent[1] > 6:
            break
    assert (len(depot.history) - 13) * PERIOD_S == 5 + PERIOD_S


def test_nothing_is_raised_at_start_over_what_chargers_were_found_doing():
    depot = Depot([4] * 4, found_a=[32, 0, 0, 0])
    assert max(depot.tick([8] * 4).sum() for _ in range(30)) == 32
    assert depot.sent.tolist() == [8] * 4


def test_a_charger_that_is_never_heard_is_counted_high_until_its_watchdog_has_run_out():
    depot, dead = Depot([0] * 4), [True, False, False, False]
    for _ in range(100):
        depot.tick([32] * 4, dead, dead)
    assert depot.sent.tolist() == [6] * 4
    for _ in range(40):
        depot.tick([32] * 4, dead, dead)
    assert sorted(depot.sent) == [6, 8, 9, 9]


def test_a_charger_that_ignores_writes_raises_an_alarm_and_keeps_its_room():
    depot, deaf = Depot([0] * 4, found_a=[14, 6, 6, 6]), [True, False, False, False]
    assert max(depot.tick([0, 32, 32, 32], loses_write=deaf).sum() for _ in range(40)) == 32
    assert "does not follow" in depot.plant.alarms(depot.seen)["bay-1"]


def test_a_car_found_paused_does_not_serve_a_minimum_off_time():
    depot = Depot([2] * 4, found_a=[13.8, 0, 7.5, 10.2], rest="2min")
    for _ in range(30):
        depot.tick([8] * 4)
    assert depot.sent.tolist() == [8] * 4
