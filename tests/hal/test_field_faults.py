"""What goes wrong with chargers, meters and their links, over the wire in simulated time."""

import threading
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.results.storm import storm
from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.runtime.faults import KINDS
from steadyhand.simulators.modbus import server
from steadyhand.simulators.modbus.profiled import Profiled
from tests.devices import CHARGERS, device, emulated, requests_to, true_pilots, wired
from tests.garages import charger

METER = device("eastron-sdm630")
LINK_FAULTS = [
    "silence",
    "late-reply",
    "corrupt-frame",
    "exception",
    "reset",
    "half-open",
    "reboot",
]


def on_a_line(count, profile="heidelberg-energy-control"):
    return [device(profile, "rtu://line", unit=unit) for unit in range(1, count + 1)]


def writes(log, address):
    return [(time, words) for time, verb, at, words in log if verb == "write" and at == address]


def hold(run, amperes):
    """Have the controller ask for these pilots from now on."""
    run.session._cycle._controller.propose = lambda _: np.array(amperes, dtype=float)


def in_control(tick):
    return not tick.alarms and (tick.readings["pilot_a"] == tick.action).all()


@pytest.mark.parametrize("kind", [*LINK_FAULTS, "sentinel", "ignored-write", "frozen", "delay"])
@pytest.mark.parametrize(
    ("profile", "at", "period_s", "own_delay_s"),
    [
        ("alfen-eve", None, 0.5, 0),
        ("abb-terra-ac", "rtu+tcp://127.0.0.1", 1, 0),
        ("heidelberg-energy-control", "rtu://line", 1, 0),
        ("phoenix-ev-eth", None, 2, 0),
        ("vestel-evc04", None, 1, 20),  # it takes no connection until its watchdog has run out
        ("keba-p30", None, 5, 5),  # it takes one write in 5 s
    ],
)
def test_a_device_is_under_control_within_three_periods_of_a_faults_end(
    kind, profile, at, period_s, own_delay_s
):
    with wired(device(profile, at), site__period=f"{period_s}s") as run:
        run.advance("30s" if profile == "keba-p30" else "3s")
        run.inject(kind, "bay-1")
        hold(run, [12])
        run.advance("10s")
        run.heal()
        if kind == "late-reply" and at:
            run.advance("2s")  # on a line the fault lasts until the last late reply has come
        run.until(
            lambda tick: tick.readings["plugged"][0] == 1 and true_pilots(run) == [12],
            within=f"{3 * period_s + own_delay_s}s",
        )


def test_a_silent_device_gets_each_write_once_and_delays_no_other():
    with wired(device(), device(), device()) as run:
        run.step(2)
        bus = next(iter(run.session.equipment.drivers[0].buses.values()))
        run.inject("silence", "bay-1")
        before = bus.requests
        trace = run.advance("12s")
        assert bus.requests - before <= 13
    assert trace.readings("age_s")[:, 1:].max() < 1e-3
    assert trace.alarmed == {"bay-1"}


@pytest.mark.parametrize("at", ["tcp://127.0.0.1", "rtu+tcp://127.0.0.1"])
def test_a_device_that_is_always_late_is_never_believed(at):
    """Each of its replies is two registers long, so any could pass for any other."""
    with wired(device("keba-p30", at, unit=1)) as run:
        run.advance("30s")
        run.inject("late-reply", "bay-1", by="1.7s")
        trace = run.advance("90s")
    assert np.isnan(trace.readings("plugged")[-60:]).all()
    assert set(trace.readings("current_l1_a", "bay-1")[:10]) == {32}


def test_a_write_whose_acknowledgement_is_late_does_not_hide_the_loss_of_the_next():
    with wired(device("abb-terra-ac", "rtu+tcp://127.0.0.1")) as run:
        run.step(2)
        run.inject("late-reply", "bay-1", by="1.5s", lasting="1.1s")
        hold(run, [20])
        run.step()
        run.inject("ignored-write", "bay-1")
        hold(run, [10])
        assert 10 not in run.advance("10s").readings("pilot_a")
        run.heal()
        run.until(in_control, within="3s")
        assert true_pilots(run) == [10]


def test_a_reply_of_the_wrong_length_is_no_reading(caplog):
    with wired(device()) as run:
        run.step()
        read = emulated(run).read
        emulated(run).read = lambda *request: [0, *read(*request)]
        assert np.isnan(run.advance("5s").readings("current_l1_a")[-1]).all()
    assert "registers where 77 were asked for" in caplog.text


@pytest.mark.parametrize(("member", "wrong"), [("address", 9), ("registers", [9])])
def test_an_acknowledgement_of_another_write_is_a_failure(monkeypatch, caplog, member, wrong):
    answer = server._answer

    def misacknowledge(device, request, writing):
        reply = answer(device, request, writing=writing)
        if reply.function_code == 6:
            setattr(reply, member, wrong)
        return reply

    monkeypatch.setattr(server, "_answer", misacknowledge)
    with wired(device("wallbe")) as run:
        run.step(3)
    assert "acknowledged another write than the one to 528" in caplog.text


def test_a_half_open_connection_is_replaced_after_one_timeout():
    with wired(device()) as run:
        run.step(2)
        run.inject("half-open", "bay-1", lasting="1.5s")
        trace = run.advance("6s")
    assert 1 <= trace.readings("age_s").max() <= 2
    assert trace.readings("age_s")[-1] == 0


def test_a_device_that_was_gone_for_an_hour_is_found_at_once():
    with wired(device(), site__period="1min") as run:
        run.inject("reboot", "bay-1", at="1min", lasting="3590s")
        assert "bay-1" in run.advance("1h")[-1].alarms
        assert not run.step()[0].alarms


def test_a_line_keeps_its_gap_and_the_profiles_pause():
    for profile, gap_s in (("abb-terra-ac", 3.5 * 11 / 9600), ("heidelberg-energy-control", 0.1)):
        with wired(*on_a_line(2, profile)) as run:
            logs = requests_to(run), requests_to(run, "bay-2")
            run.advance("5s")
        times = sorted(time for log in logs for time, *_ in log)
        assert min(np.diff(times)) == pytest.approx(gap_s, abs=1e-5)


def test_a_keba_is_asked_for_one_value_at_a_time_and_at_its_own_pace():
    with wired(device("keba-p30")) as run:
        log = requests_to(run)
        for amperes in range(6, 33):
            hold(run, [amperes])
            run.step(2)
    assert {count for _, verb, _, count in log if verb == "read"} == {2}
    assert min(np.diff([time for time, *_ in log])) > 0.5 - 1e-4
    assert min(np.diff([time for time, verb, *_ in log if verb == "write"])) > 5 - 1e-4
    assert emulated(run).held["keep_failsafe"] == 1  # changing commands starve no other write
    reads = [address for _, verb, address, _ in log if verb == "read"]
    assert reads.count(1036) * 5 < reads.count(1008)  # energy is a slow point


def test_many_devices_share_one_thread():
    before = threading.active_count()
    with wired(*(device() for _ in range(20))):
        assert threading.active_count() == before + 1


def test_two_sockets_share_one_connection():
    sockets = [device(at="tcp://127.0.0.1", unit=unit) for unit in (1, 2)]
    with wired(*sockets) as run:
        hold(run, [10, 20])
        run.step(2)
        assert true_pilots(run) == [10, 20]
        [station] = run.session.equipment.bench.servers.values()
        assert len(station.connections) == 1


def test_dead_devices_on_a_line_do_not_make_the_others_stale():
    with wired(*on_a_line(6)) as run:
        for name in ("bay-1", "bay-2", "bay-3"):
            run.inject("silence", name)
        assert run.advance("2min").alarmed == {"bay-1", "bay-2", "bay-3"}


@pytest.mark.parametrize("kind", ["silence", "sentinel", "frozen"])
def test_losing_the_meter_brings_chargers_that_still_answer_to_their_fallback(kind):
    with wired(device(), device(), meter=METER, fallback_a=6) as run:
        run.advance("10s")
        assert true_pilots(run) == [16, 16]
        run.inject(kind, "grid")
        trace = run.advance("16s")
        assert true_pilots(run) == [6, 6]
    assert trace.applied().max() <= 16  # a failed read was never taken for no load


def test_a_meter_without_the_chargers_takes_its_load_from_their_headroom():
    meter = {"circuit": "main", "includes_chargers": False}
    with wired(device(), meter=METER, plant__meters__grid=meter) as run:
        run.simulator.set_other_load("main", [0, 12, 0])
        run.advance("5s")
        assert true_pilots(run) == [20]


def test_an_overload_on_one_line_leaves_a_car_on_another():
    wiring = [charger(lines="L1-N"), charger(lines="L3-N")]
    with wired(device(), device(), meter=METER, chargers=wiring) as run:
        run.simulator.set_other_load("main", [0, 0, 30])
        run.advance("20s")
        assert true_pilots(run) == [32, 0]


def test_a_meter_that_refreshes_once_a_minute_causes_no_swing():
    with wired(device(), device(), meter=METER, simulator__other_load_a={"main": 8}) as run:
        part, samples = emulated(run, "grid").part, {}
        part.sense = lambda sense=part.sense: samples.setdefault(run.elapsed_s // 60, sense())
        pilots = run.advance("5min").applied()
    assert np.unique(pilots[10:]).tolist() == [12]


def test_start_up_raises_nothing_until_what_devices_were_doing_has_been_lowered(monkeypatch):
    boot = Profiled.reboot

    def left_high(self):
        boot(self)
        if self.part.name == "bay-2":
            self._fall_back(20)

    monkeypatch.setattr(Profiled, "reboot", left_high)
    with wired(device(), device("keba-p30"), limit_a=20, simulator__cars="realistic") as run:
        assert run.step().applied("bay-1") == 0
        run.advance("1min")
        assert true_pilots(run) == [10, 10]
        assert run.summary()["limit_violations"] == 0


def test_one_broken_device_does_not_stop_the_start(monkeypatch):
    read = Profiled.read
    monkeypatch.setattr(
        Profiled, "read", lambda s, *r: [1] if s.part.name == "bay-1" else read(s, *r)
    )
    with wired(device(), device(), limit_a=48) as run:
        log = requests_to(run)
        assert run.step(3).alarmed == {"bay-1"}
        assert true_pilots(run)[1] == 16  # beside the most that the other may have been left at
    assert not writes(log, 1210)


@pytest.mark.parametrize("profile", CHARGERS)
def test_after_an_outage_the_whole_state_is_sent_again(profile):
    with wired(device(profile)) as run:
        run.advance("30s")
        run.inject("reboot", "bay-1", lasting="1s")
        assert true_pilots(run) == [0]
        run.until(lambda _: true_pilots(run) == [32], within="20s")


def test_a_watchdog_shorter_than_the_site_says_is_read_from_the_device_and_fed():
    with wired(device(), site__period="10s") as run:
        emulated(run).held["watchdog"] = 4
        trace = run.advance("2min")
        assert run.summary()["plant"]["pauses"] == 0
    assert trace.readings("watchdog_s")[-1] == pytest.approx(4, abs=1)


@pytest.mark.parametrize("profile", CHARGERS[:6])
def test_when_the_loop_hangs_all_traffic_stops_and_the_device_falls_back(profile):
    with wired(device(profile), fallback_a=6) as run:
        run.advance("30s")
        log, timeline = requests_to(run), run.session.equipment._timeline
        hung_at = timeline.loop.time()
        timeline.run_until(hung_at + 63)
        assert true_pilots(run) == [0 if profile == "abb-terra-ac" else 6]
        assert max(time for time, *_ in log) <= hung_at + 2 + 0.5  # the lease, and one pause


def test_a_zero_that_reads_back_as_six_is_judged_by_the_current():
    with wired(device("vestel-evc04"), device()) as run:
        hold(run, [0, 32])
        assert not run.advance("30s").alarmed
        assert true_pilots(run) == [0, 32]


@pytest.mark.parametrize("kind", ["ignored-write", "ignored-command"])
def test_a_charger_that_does_not_follow_raises_an_alarm_and_frees_no_room(kind):
    with wired(device(), device(), simulator__cars="realistic", limit_a=16) as run:
        hold(run, [16, 0])
        run.advance("20s")
        run.inject(kind, "bay-1")
        hold(run, [0, 16])
        assert run.advance("30s").alarmed == {"bay-1"}
        assert run.summary()["limit_violations"] == 0


def test_a_switch_stays_off_while_the_old_limit_stands():
    with wired(device("phoenix-ev-eth")) as run:
        run.advance("5s")
        hold(run, [0])
        run.advance("5s")
        write = emulated(run).write
        emulated(run).write = lambda *request: request[2] == 528 or write(*request)
        hold(run, [6])
        run.advance("10s")
        assert true_pilots(run) == [0]


def test_a_stored_register_is_written_only_if_it_differs_and_ten_times_a_day_at_most():
    with wired(device("vestel-evc04"), fallback_a=6, site__period="10s") as run:
        log = requests_to(run)
        run.inject("reboot", "bay-1", at="1min")
        run.advance("3min")
        assert not writes(log, 2000)
        write = emulated(run).write
        emulated(run).held["fallback"] = 16
        emulated(run).write = lambda *r: (write(*r), emulated(run).held.update(fallback=16))
        assert "bay-1" in run.advance("5min")[-1].alarms
    assert [words for _, words in writes(log, 2000)] == [[6]] * 10


def test_a_frozen_alfen_meter_gives_no_currents_but_the_charger_is_still_driven():
    with wired(device()) as run:
        run.step(2)
        run.inject("frozen", "bay-1")
        last = run.advance("12s")[-1]
    assert np.isnan(last.readings["current_l1_a"][0])
    assert in_control(last)


def test_a_swap_between_two_ticks_changes_the_session():
    with wired(device(), site__period="10s") as run:
        run.inject("delay", "bay-1", by="1ms")  # so that polls go on between ticks
        driver, part = run.session.equipment.drivers[0], emulated(run).part
        session = run.site.plant.readings.positions("bay-1")["session"]
        before = driver.read(run.step()[0].tick)[session]
        away = part.loop.time() + 8
        part.sense = lambda s=part.sense: s() | {"plugged": abs(part.loop.time() - away) > 0.6}
        assert driver.read(run.step()[0].tick)[session] == before + 1
        assert run.trace.readings("plugged").all()


def test_a_jump_of_the_wall_clock_moves_no_tick_and_no_watchdog():
    faults = [{"kind": "clock-jump", "at": "3s", "by": "1d", "backward": True}]
    with wired(device(), faults=faults) as run:
        trace = run.step(6)
    assert [b.tick.time - a.tick.time for a, b in pairwise(trace)] == [1, 1, 1 - 86400, 1, 1]
    assert trace.elapsed_s.tolist() == [0, 1, 2, 3, 4, 5]
    assert all(map(in_control, trace[1:]))


def test_a_storm_of_faults_passes_no_limit():
    result = storm(1000, seed=1)
    assert set(result.faults) == set(KINDS)
    assert result.unexcused == []
    assert result.peak_load > 0.9


def test_the_storm_does_pass_a_limit_without_the_interlock(monkeypatch):
    monkeypatch.setattr(Garage, "interlock", lambda self, instant: None)
    assert storm(400, seed=1).unexcused
