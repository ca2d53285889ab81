"""A reload takes up advisors and prices between two ticks, or changes nothing."""

import json
import signal
import subprocess

import pytest

import steadyhand
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay
from tests.conftest import COMMAND
from tests.stepping import step_until

SITE = """
site.period = "20ms"
controller.use = "fair-share"
advisors.{name}.use = "{advisor}"
combiner.probation = false
simulator = {{ parked = 1, cars = "ideal" }}
[plant]
use = "garage"
line_to_neutral_v = 230
price = {price}
unmet_penalty_per_kwh = 0.6
circuits.main.limit_a = {limit_a}
chargers.bay = {{ circuit = "main", lines = "L1", max_current_a = 32, fallback_a = 0 }}
"""


@pytest.fixture
def write(tmp_path):
    def write(name="foe", advisor="turncoat", price=0.25, limit_a=32):
        text = SITE.format(name=name, advisor=advisor, price=price, limit_a=limit_a)
        (tmp_path / "site.toml").write_text(text)
        return tmp_path / "site.toml"

    return write


def test_new_advisors_and_prices_come_in_with_the_ledger_and_cars_as_they_were(write, tmp_path):
    with steadyhand.load(write()).open(real_time=True, record=tmp_path / "run.db") as session:
        step_until(session, lambda _: session.summary()["budget"]["worst_excess"] > 0)
        write(name="friend", advisor="fair-share", price=0.31)
        session.reload()
        step_until(session, lambda record: record.observation["price"] == 0.31)
        advised = step_until(session, lambda record: record.advice)
    assert advised.advice[0].advisor == "friend"
    with Recording(tmp_path / "run.db") as recording:
        before, after = (list(recording.frames(run)) for run in recording.runs)
    assert after[0].serial == before[-1].serial + 1
    assert after[0].observation["parked_h"] > before[-1].observation["parked_h"]
    assert after[0].budget["worst_excess"] >= before[-1].budget["worst_excess"] > 0
    verdict = replay(tmp_path / "run.db")
    assert (verdict.difference, verdict.gaps) == (None, [])
    assert verdict.ticks == len(before) + len(after)


def test_a_bad_reload_changes_nothing(write, tmp_path, caplog):
    (tmp_path / "bad.py").write_text("class Bad:\n  propose = 0\n  def __init__(s, p): 1 / 0")
    mistakes = {
        "plant.circuits: cannot change while the loop runs": {"limit_a": 63},
        "ZeroDivisionError": {"advisor": "bad.py:Bad"},
        "is not valid TOML": {"limit_a": "["},
    }
    with steadyhand.load(write()).open(real_time=True) as session:
        for words, change in mistakes.items():
            caplog.clear()
            write(price=0.31, **change)
            session.reload()
            step_until(session, lambda _: "nothing changes" in caplog.text)
            record = step_until(session, lambda record: record.advice)
            assert words in caplog.text
            assert (record.observation["price"], record.advice[0].action[0]) == (0.25, 0)


def test_a_changed_price_file_is_taken_up_unasked(write, tmp_path, monkeypatch):
    def write_tariff(price):
        day = {"dow_mask": "ALL", "effective_start": "01-01", "effective_end": "12-31"}
        tariff = {"schedule": [day | {"times": [0], "tariffs": [price]}]}
        (tmp_path / "tariff.json").write_text(json.dumps(tariff))

    monkeypatch.setattr("steadyhand.runtime.reload.WATCH_S", 0.05)
    write_tariff(0.2)
    with steadyhand.load(write(price='"tariff.json"'), advisors=[]).open(real_time=True) as session:
        assert session.step().observation["price"] == 0.2
        write_tariff(0.125)
        step_until(session, lambda record: record.observation["price"] == 0.125)


def test_sighup_reloads_with_the_command_lines_overrides(write):
    line = [COMMAND, "run", write(), "--advisor", "none", "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as loop:
        try:
            next(line for line in loop.stderr if line.startswith("Mode"))
            loop.send_signal(signal.SIGHUP)
            next(line for line in loop.stderr if line.startswith("Reloaded"))
        finally:
            loop.terminate()
        assert json.loads(loop.communicate(timeout=60)[0])["budget"] is None
