import gc
import os
import subprocess
import sys
import weakref
from contextlib import closing
from pathlib import Path

import pytest

import steadyhand
from steadyhand.runtime import clock
from steadyhand.runtime.garbage import Collector
from steadyhand.runtime.realtime import Realtime, RealtimeSettings
from steadyhand.runtime.timing import Timing, measure

MS = 1_000_000


class Knot:
    def __init__(self):
        self.itself = self


def litter(count):
    return [weakref.ref(Knot()) for _ in range(count)]


def test_garbage_waits_for_slack_time():
    with closing(Collector()) as collector:
        first, *_ = litter(1000)
        collector.use(slack_ns=0)
        assert first()
        collector.use(slack_ns=1000 * MS)
        assert not first()
    assert gc.isenabled()
    assert not gc.get_freeze_count()


def test_garbage_is_collected_in_the_end_by_a_loop_with_no_slack():
    with closing(Collector()) as collector:
        first, *_ = litter(30_000)
        collector.use(slack_ns=0)
        assert not first()


def test_the_clock_sleeps_until_the_spin_and_lends_the_time_before_it(monkeypatch):
    class Machine:
        now_ns, slept_ns = 1, 0

        def monotonic_ns(self):
            self.now_ns += 1000
            return self.now_ns

        def sleep(self, seconds):
            self.slept_ns += round(seconds * 1e9)
            self.now_ns += round(seconds * 1e9) + 60_000  # a sleep ends late

    monkeypatch.setattr(clock, "time", machine := Machine())
    lent = []
    real = clock.RealClock(MS, 0.0, spin_ns=150_000, idle=lent.append)
    real.wait(0)
    assert real.wait(1).lateness_ns <= 1000
    assert machine.slept_ns == pytest.approx(850_000, abs=10_000)
    assert lent[-1] == pytest.approx(850_000, abs=10_000)


@pytest.mark.parametrize(("period_s", "spin_us"), [(1e-4, 25), (0.001, 150), (0.02, 150), (1, 0)])
def test_only_fast_loops_spin(period_s, spin_us):
    assert RealtimeSettings().spin_ns(period_s) == spin_us * 1000


def test_each_refusal_is_one_line_and_the_loop_runs_on(template, monkeypatch, caplog):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    asked = {"realtime": {"priority": 50, "cpus": 4000}}
    summary = steadyhand.load(template("linear"), asked).run("20ms", record=False)
    assert summary["ticks"] > 0
    assert summary["realtime"] == {"priority": None, "cpus": None, "lock_memory": False}
    refusals = [line for line in caplog.messages if line.startswith("realtime.")]
    assert [line.partition(":")[0] for line in refusals] == ["realtime.cpus", "realtime.priority"]
    assert "CAP_SYS_NICE" in refusals[1]


def test_no_child_inherits_it_and_leaving_undoes_it(template, tmp_path):
    seen = tmp_path / "seen"
    seen.touch()
    (tmp_path / "spy.py").write_text(
        "import os\n"
        "class Spy:\n"
        "    def __init__(self, plant):\n"
        f"        with open({str(seen)!r}, 'a') as seen:\n"
        "            print(os.sched_getscheduler(0), len(os.sched_getaffinity(0)), file=seen)\n"
        "    def propose(self, observation):\n"
        "        os._exit(1)\n"
    )
    cpus = os.sched_getaffinity(0)
    asked = {"site.period": "100ms", "realtime": {"priority": 1, "cpus": min(cpus)}}
    site = steadyhand.load(template("linear"), asked, advisors=[f"{tmp_path}/spy.py:Spy"])
    with site.open(real_time=True) as session:
        granted = session.summary()["realtime"]
        assert os.sched_getaffinity(0) == {min(cpus)}
        assert os.sched_getparam(0).sched_priority == (granted["priority"] or 0)
        assert not gc.isenabled()
        for _ in range(600):  # until one has been started from the running loop
            if session.step() and seen.read_text().count("\n") > 1:
                break
    assert seen.read_text().splitlines()[:2] == [f"{os.SCHED_OTHER} {len(cpus)}"] * 2
    assert (os.sched_getaffinity(0), os.sched_getparam(0).sched_priority) == (cpus, 0)


def test_memory_is_locked_if_and_only_if_that_is_reported():
    def is_locked(status):
        return status.partition("VmLck:")[2].split()[0] != "0"

    with Realtime(RealtimeSettings(lock_memory=True), 1.0) as realtime:
        assert is_locked(Path("/proc/self/status").read_text()) == realtime.granted["lock_memory"]
        line = [sys.executable, "-c", "print(open('/proc/self/status').read())"]
        assert not is_locked(subprocess.run(line, capture_output=True, text=True).stdout)
    assert not is_locked(Path("/proc/self/status").read_text())


def test_mistakes_in_the_section_are_named(template):
    with pytest.raises(steadyhand.InputError, match=r"(?s)realtime\.priority.*Did you mean cpus"):
        steadyhand.load(template("linear"), {"realtime": {"priority": 100, "cpu": 1}})


def test_check_refuses_a_long_spin_and_a_cpu_that_this_machine_lacks(template):
    path, cpus = template("linear"), os.cpu_count()
    steadyhand.load(path, {"realtime": {"spin": "250us", "cpus": cpus - 1}}).check()
    with pytest.raises(steadyhand.InputError, match=r"realtime.spin: .* Give 0.25 ms or less"):
        steadyhand.load(path, {"realtime.spin": "251us"})
    with pytest.raises(steadyhand.InputError, match=f"realtime.cpus: .* no CPU {cpus}"):
        steadyhand.load(path, {"realtime.cpus": [0, cpus]}).check()


def test_timing_uses_the_simulator_and_never_the_devices(template, tmp_path, caplog):
    device = {"devices.rig": {"driver": "framed", "port": str(tmp_path / "absent")}}
    timing = measure(steadyhand.load(template("ventilator"), device, advisors=[]), duration_s=0.2)
    assert timing.loaded["ticks"] > 0
    assert timing.empty["ticks"] > 0
    assert "absent" not in caplog.text


@pytest.mark.parametrize(
    ("overruns", "tick_p99", "verdict"), [(0, 500, "held"), (5, 500, "not"), (0, 950, "not")]
)
def test_the_verdict_needs_few_overruns_and_room_for_the_tick(overruns, tick_p99, verdict):
    figures = {"lateness_p50": 1, "lateness_p99": 100, "tick_p50": 100, "tick_p99": tick_p99}
    run = {"ticks": 4000, "overruns": overruns, "timing_us": figures, "advice": {"late": 0}}
    timing = Timing(0.001, run | {"realtime": {"priority": None}}, run)
    assert timing.holds == (verdict == "held")
    assert verdict in timing.describe()[-1]
