"""A recording is decided again bit for bit, or the first tick that differs is named."""

import json
import math

import pytest

import steadyhand
from steadyhand.plugins.studies.what_if import what_if
from steadyhand.runtime import registry
from steadyhand.runtime.desk import Order
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay

FAULTY = """
import os
import numpy as np

class Faulty:
    def __init__(self, plant):
        self.range, self.rng = plant.action, np.random.default_rng(1)

    def propose(self, observation):
        if observation.tick == 70:
            os._exit(1)
        if observation.tick % 11 == 3:
            raise RuntimeError("no idea")
        if observation.tick % 13 == 5:
            return self.range.high * np.nan
        return self.rng.uniform(self.range.low - 5, self.range.high + 5)
"""
CONTROLLER = """
class Jittery:
    def __init__(self, plant):
        self.gain = plant.model.gain

    def seed(self, rng):
        self.rng = rng

    def propose(self, observation):
        jitter = self.rng.normal() + {kick} * (observation.tick >= 40)
        return jitter - self.gain @ observation["state"]
"""
HOSTILE = {"advisors": {"foe": {"use": "turncoat", "then": "random"}}}


@pytest.fixture(autouse=True)
def _frequent_checkpoints(monkeypatch):
    monkeypatch.setattr("steadyhand.runtime.recording.keeper._CHECKPOINT_TICKS", 50)
    monkeypatch.setattr("steadyhand.runtime.recording.keeper._CHECKPOINT_S", 0)


@pytest.mark.parametrize("name", registry.names("template"))
def test_every_template_replays_from_its_start_and_from_a_later_checkpoint(
    template, tmp_path, name
):
    site = steadyhand.load(template(name), HOSTILE)
    with site.open(record=tmp_path / "run.db") as session:
        for _ in range(180):
            session.step()
    for first in (0, 50, 150):
        verdict = replay(tmp_path / "run.db", from_tick=first)
        assert (verdict.difference, verdict.ticks, verdict.gaps) == (None, 180 - first, [])


def test_a_faulty_advisor_faulty_devices_holds_and_entries_replay(template, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    kinds = ["silence", "reboot", "corrupt-frame", "ignored-write", "sentinel", "exception"]
    faults = [
        {"kind": kind, "device": f"bay-0{n}", "at": f"{20 * n}s", "lasting": "40s"}
        for n, kind in enumerate(kinds, 1)
    ]
    faults.append({"kind": "clock-jump", "at": "100s", "by": "3h"})
    chargers = {
        f"bay-0{n}": {"circuit": "north", "lines": "L1-L2", "max_current_a": 32, "fallback_a": 6}
        for n in range(1, 7)
    }
    overrides = {"faults": faults, "site.period": "2s", "plant.chargers": chargers}
    site = steadyhand.load(template("garage"), overrides, advisors=[f"{tmp_path}/faulty.py:Faulty"])
    orders = {
        20: Order("test", "trusted"),
        30: Order("test", "safe"),
        55: Order("test", None),
        60: Order("test", values={"price": 0.21}),
    }
    records = []
    with site.open(wire=True, record=tmp_path / "run.db") as session:
        for tick in range(120):
            if tick in orders:
                session.desk.submit(orders[tick])
            records.append(session.step())
        advice = session.summary()["advice"]
    assert min(advice["invalid"], advice["restarts"], advice["altered"]) > 0
    assert {record.mode for record in records} == {"advised", "trusted", "safe"}
    assert any(record.alarms for record in records)
    assert any(record.action.any() for record in records)
    assert records[-1].observation["price"] == 0.21
    for first in (0, 50):
        verdict = replay(tmp_path / "run.db", from_tick=first)
        assert (verdict.difference, verdict.ticks) == (None, 120 - first)


def test_a_changed_controller_is_caught_at_the_first_tick_that_differs(template, command, tmp_path):
    (tmp_path / "mine.py").write_text(CONTROLLER.format(kick=0))
    site = steadyhand.load(template("linear"), controller=f"{tmp_path}/mine.py:Jittery")
    site.simulate("100ms", record=tmp_path / "run.db")
    same = command("replay", "run.db", "--from", 50)
    assert (same.returncode, same.stdout[:17]) == (0, "50 ticks replayed")
    (tmp_path / "mine.py").write_text(CONTROLLER.format(kick="1e-12"))
    changed = command("replay", "run.db")
    assert changed.returncode == 1
    assert "Tick 40 of run 1" in changed.stdout
    assert "trusted.u0" in changed.stdout


def test_a_tariff_file_is_replayed_as_it_was(template, tmp_path):
    path = template("garage")
    day = {"dow_mask": "ALL", "effective_start": "01-01", "effective_end": "12-31"}
    tariff = path.with_name("tariff.json")
    tariff.write_text(json.dumps({"schedule": [day | {"times": [0], "tariffs": [0.123]}]}))
    site = steadyhand.load(path, {"plant.price": "tariff.json"}, advisors=[])
    site.simulate("1h", record=tmp_path / "run.db")
    tariff.unlink()
    path.unlink()
    assert replay(tmp_path / "run.db").ticks == 12


def test_dropped_ticks_are_named_and_replay_goes_on_at_a_checkpoint(template, tmp_path):
    site = steadyhand.load(template("linear"), HOSTILE)
    with site.open(record=tmp_path / "run.db") as session:
        recorder = session._journal._feed.outlets[-1]
        for tick in range(120):
            with pytest.MonkeyPatch.context() as patch:
                if 20 <= tick < 30:
                    patch.setattr(recorder, "offer", lambda *_: None)
                session.step()
    verdict = replay(tmp_path / "run.db")
    assert [(gap.cause, gap.ticks) for gap in verdict.gaps] == [("dropped", 10)]
    assert (verdict.difference, verdict.ticks, verdict.skipped) == (None, 90, 20)


TIMID = """
class Timid:
    def __init__(self, plant):
        self.gain = plant.model.gain

    def propose(self, observation):
        return -0.7 * self.gain @ observation["state"]
"""


def test_another_advisors_cost_and_least_stake_are_those_of_running_it(template, tmp_path):
    (tmp_path / "timid.py").write_text(TIMID)
    path, timid = template("linear"), f"{tmp_path}/timid.py:Timid"
    steadyhand.load(path, HOSTILE).simulate("301ms", record=tmp_path / "run.db")
    estimate = what_if(tmp_path / "run.db", timid)

    def run(advisors, combiner="budget", **settings):
        overrides = {f"combiner.{key}": value for key, value in settings.items()}
        site = steadyhand.load(path, overrides, advisors=advisors, combiner=combiner)
        return site.simulate("300ms")

    assert estimate.trusted_cost == pytest.approx(run([])["cost"])
    assert estimate.advisor_cost == pytest.approx(run([timid], "limits-only")["cost"])
    altered = [
        run([timid], stake=share * estimate.least_stake, probation=False)["advice"]["altered"]
        for share in (1.0001, 0.99)
    ]
    assert altered[0] == 0 < altered[1]


def test_a_garages_estimate_is_fair_to_the_advisor(template, tmp_path):
    path, ideal = template("garage"), {"simulator.cars": "ideal", "site.seed": 5}
    alone = steadyhand.load(path, ideal, advisors=[]).simulate("1d", record=tmp_path / "run.db")
    advised = steadyhand.load(path, ideal, combiner="limits-only").simulate("1d")
    same, other = (what_if(tmp_path / "run.db", name) for name in ("fair-share", "garage-planner"))
    assert same.advisor_cost == same.advisor_cost_at_worst == same.trusted_cost
    gain = alone["cost"] - advised["cost"]
    assert other.trusted_cost - other.advisor_cost == pytest.approx(gain, rel=0.2)
    assert other.advisor_cost < other.advisor_cost_at_worst


def test_an_advisor_that_risks_nothing_needs_no_stake(template, command):
    command("sim", template("linear"), "--for", "100ms", "--record", "run.db")
    assert "Any stake would" in command("replay", "run.db", "--advisor", "lqr").stdout


def test_a_recording_holds_each_tick_as_it_was(template, tmp_path):
    records = []
    site = steadyhand.load(template("garage"), HOSTILE)
    summary = site.simulate("3h", record=tmp_path / "run.db", watch=records.append)
    with Recording(tmp_path / "run.db") as recording:
        frames, minutes = list(recording.frames()), list(recording.minutes())
        [run] = recording.runs
        assert "Mode advised: advice is usable." in [e.message for e in recording.events()]
    assert (run.name, run.kind, run.clean, run.summary) == (site.name, "sim", True, summary)
    for frame, record in zip(frames, records, strict=True):
        assert frame.readings.vector.tobytes() == record.readings.vector.tobytes()
        assert frame.advice[0].action.tolist() == record.advice[0].action.tolist()
        assert frame.applied.tolist() == record.applied.tolist()
        assert (frame.reason, frame.work_ns) == (record.reason, record.work_ns)
    assert sum(minute.altered for minute in minutes) == summary["advice"]["altered"]
    assert math.isclose(minutes[-1].applied, records[-1].applied.sum())
