"""What a run has spent and learnt outlasts it, however it ends."""

import math
import sqlite3
import time
from contextlib import closing, suppress

import numpy as np
import pytest

import steadyhand
from benchmarks.logged_chargers import read_log
from benchmarks.results import kills
from steadyhand.runtime.desk import Order
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay
from tests.garages import garage
from tests.stepping import step_until

MISER = {"miser": {"use": "turncoat", "then": "low"}}
LOSS_PER_S = (0.6 - 0.25) * 32 * 3 * 0.230 / 3600
LEARNER = """
class Learner:
    def __init__(self, plant):
        self.seen = 0

    def observe(self, transition):
        self.seen += 1

    def propose(self, observation):
        return [self.seen]

    def save(self):
        return str(self.seen).encode()

    def restore(self, data):
        self.seen = int(data)
"""


class PowerCutError(Exception):
    """Leaves a session as a crash would: with no last checkpoint."""


def site(**overrides):
    settings = {
        "site__period": "10ms",
        "advisors": MISER,
        "plant__min_on": "0",
        "plant__min_off": "0",
        "simulator__cars": "ideal",
        "combiner": {"stake": 900 * LOSS_PER_S + kills.HELD_BACK, "probation": False},
    }
    return garage(**settings | overrides)


def spend(path, **overrides):
    """Run until the advisor has had its way for a while; return the balance and the last record."""
    with site(**overrides).open(real_time=True, record=path) as session:
        step_until(session, lambda record: record.advice)
        records = []
        summary = session.run(session.step().tick.elapsed_s + 0.3, records.append)
    return summary["budget"]["balance"], records[-1]


def first_tick(path, **overrides):
    with site(**overrides).open(real_time=True, record=path) as session:
        record = session.step()
        return (session.summary()["budget"] or {}).get("balance"), record


def test_a_stop_in_good_order_costs_nothing_and_refills_nothing(tmp_path):
    balance, last = spend(tmp_path / "run.db")
    assert balance < 900 * LOSS_PER_S
    resumed, first = first_tick(tmp_path / "run.db")
    assert resumed == balance
    assert first.tick.index > last.tick.index
    assert (first.observation["visit"] == last.observation["visit"]).all()
    assert (first.observation["parked_h"] > last.observation["parked_h"]).all()
    verdict = replay(tmp_path / "run.db")
    assert (verdict.difference, [gap.cause for gap in verdict.gaps]) == (None, ["stop"])


def test_neither_a_new_advisor_nor_a_run_without_one_refills_the_stake(tmp_path):
    balance, _ = spend(tmp_path / "run.db")
    assert first_tick(tmp_path / "run.db", advisors={})[0] is None
    resumed, _ = first_tick(tmp_path / "run.db", advisors={"other": {"use": "fair-share"}})
    assert 0.9 * balance < resumed <= balance


def test_a_crash_is_charged_the_worst_case_since_the_last_recorded_tick(tmp_path, caplog):
    with (
        suppress(PowerCutError),
        site().open(real_time=True, record=tmp_path / "run.db") as session,
    ):
        step_until(session, lambda record: record.advice)
        session.desk.submit(Order("test", "trusted"))
        for _ in range(20):
            session.step()
        balance, crashed_s = session.summary()["budget"]["balance"], time.monotonic()
        raise PowerCutError
    resumed, first = first_tick(tmp_path / "run.db")
    lost_s = (balance - resumed) / LOSS_PER_S
    assert 2 - 1e-6 <= lost_s <= time.monotonic() - crashed_s + 30
    assert first.hold == "trusted"
    assert "did not stop in good order" in caplog.text


def garbage(path):
    path.write_bytes(b"not a database at all\0" * 500)


def spoil_checkpoints(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE checkpoints SET arrays = substr(arrays, 1, 40)")


@pytest.mark.parametrize(
    ("damage", "overrides", "words"),
    [
        (garbage, {}, "damaged, and is now run.db.damaged-1"),
        (spoil_checkpoints, {}, "cannot be read"),
        (lambda path: None, {"chargers": 3}, "another site, 'site', which differs in parts"),
    ],
)
def test_unusable_state_is_set_aside_for_trusted_mode_and_an_empty_balance(
    tmp_path, caplog, damage, overrides, words
):
    path = tmp_path / "run.db"
    first_tick(path)
    damage(path)
    with site(**overrides).open(real_time=True, record=path) as session:
        assert session.step().mode == "trusted"
        assert session.summary()["budget"]["balance"] == 0
        advised = step_until(session, lambda record: record.advice)
    assert (advised.mode, advised.action.any()) == ("trusted", True)
    assert words in caplog.text
    with Recording(path) as recording:
        assert len(recording.runs) == (1 if damage is garbage else 2)
    assert damage is not garbage or b"not a" in (tmp_path / "run.db.damaged-1").read_bytes()


@pytest.mark.parametrize("damage", [garbage, lambda path: path.write_bytes(b"")])
def test_a_run_without_advisors_does_not_hide_that_state_was_lost(tmp_path, damage):
    first_tick(tmp_path / "run.db", advisors={})
    damage(tmp_path / "run.db")
    first_tick(tmp_path / "run.db", advisors={})
    assert first_tick(tmp_path / "run.db")[0] == 0


def test_a_simulation_neither_takes_nor_leaves_state(tmp_path):
    path = tmp_path / "run.db"
    summaries = [site().simulate("1s", record=path) for _ in range(2)]
    assert summaries[0]["budget"] == summaries[1]["budget"]
    assert first_tick(path)[0] == pytest.approx(900 * LOSS_PER_S)


def test_an_advisor_gets_back_what_it_had_learnt(template, tmp_path):
    (tmp_path / "learner.py").write_text(LEARNER)
    learner = [f"{tmp_path}/learner.py:Learner"]
    linear = steadyhand.load(template("linear"), {"site.period": "20ms"}, advisors=learner)
    with linear.open(real_time=True, record=True) as session:
        step_until(session, lambda record: record.advice and record.advice[0].action[0] >= 100)
    with linear.open(real_time=True, record=True) as session:
        record = step_until(session, lambda record: record.advice)
        assert record.advice[0].action[0] >= 100


def test_a_long_hold_in_safe_mode_stays_out_of_the_ledger():
    with site(site__period="1min", advisors={"twin": {"use": "fair-share"}}).open() as session:
        session.step()
        session.desk.submit(Order("test", "safe"))
        assert not np.any([session.step().applied for _ in range(30)])
        session.desk.submit(Order("test", None))
        assert [session.step().reason for _ in range(5)] == [None] * 5
        assert math.isclose(session.summary()["budget"]["worst_excess"], 0, abs_tol=1e-9)


def test_the_promise_holds_across_kills(tmp_path):
    """The short form of `benchmarks.results.kills`."""

    def advised_ticks():
        return sum(not any(row[3:7]) for row in read_log(tmp_path / "chargers.log"))

    def wait(_):
        goal, deadline = advised_ticks() + 30, time.monotonic() + 60
        while advised_ticks() < goal:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    for _ in range(3):
        kills.kill_after(tmp_path, wait)
    worst, understated = kills.judge(tmp_path)
    assert 0.1 * kills.STAKE < worst <= kills.STAKE
    assert understated < 1e-6 * kills.STAKE
    assert replay(tmp_path / "run.db").difference is None
