"""Sinks get every tick in a process of their own, and orders come back as tick inputs."""

import json

import pytest

import steadyhand
from steadyhand.runtime.desk import Order
from tests.stepping import step_until

SINKS = """
import json, time
from pydantic import BaseModel

class Diary:
    class Settings(BaseModel):
        path: str = "diary.jsonl"
        hold: str | None = None

    def __init__(self, link, settings):
        self.file = open(settings.path, "a")
        if settings.hold:
            link.hold(settings.hold)

    def tick(self, frame):
        print(json.dumps(["tick", frame.tick.index, frame.applied.tolist()]), file=self.file)

    def event(self, event):
        print(json.dumps(["event", event.tick, event.message]), file=self.file)

    def summary(self, summary):
        print(json.dumps(["summary", summary["ticks"], summary["cost"]]), file=self.file)

    def close(self):
        self.file.close()

class Stuck:
    def __init__(self, link):
        time.sleep(1000)

class Broken:
    def __init__(self, link):
        pass

    def tick(self, frame):
        raise RuntimeError("out of order")
"""


@pytest.fixture
def site_with(template, tmp_path):
    (tmp_path / "sinks.py").write_text(SINKS)

    def load(name, table=None, overrides=None, plant="linear"):
        sinks = {"sinks": {"mine": {"use": f"{tmp_path}/sinks.py:{name}", **(table or {})}}}
        return steadyhand.load(template(plant), sinks | (overrides or {}), advisors=[])

    return load


def test_a_sink_gets_every_simulated_tick_with_events_and_the_last_summary(site_with, tmp_path):
    records, diary = [], tmp_path / "diary.jsonl"
    summary = site_with("Diary", {"path": str(diary)}).simulate("2s", watch=records.append)
    lines = [json.loads(line) for line in diary.read_text().splitlines()]
    ticks = [line[1:] for line in lines if line[0] == "tick"]
    assert ticks == [[record.tick.index, record.applied.tolist()] for record in records]
    assert ["event", 0, "Mode trusted: no advisor."] in lines
    assert lines[-1] == ["summary", 2000, summary["cost"]]
    assert summary["dropped"] == {"mine": 0}


def test_a_hold_from_a_sink_is_an_input_of_one_tick_and_stands_until_released(site_with, tmp_path):
    site = site_with("Diary", {"path": str(tmp_path / "diary"), "hold": "safe"})
    with site.open(real_time=True) as session:
        held = step_until(session, lambda record: record.hold)
        assert (held.mode, held.orders) == ("safe", [Order("mine", "safe")])
        later = session.step()
        assert (later.mode, later.orders, later.applied.tolist()) == ("safe", (), [0])
        session.desk.submit(Order("test", None))
        assert session.step().mode == "trusted"


def test_a_stuck_sink_costs_counted_frames_and_no_control(site_with, monkeypatch):
    monkeypatch.setattr("steadyhand.runtime.sinks.feed._CLOSING_NS", 0)
    site = site_with("Stuck", overrides={"site.period": "1ms"}, plant="garage")
    with site.open(real_time=True) as session:
        step_until(session, lambda _: session.summary()["dropped"]["mine"] >= 10)


def test_a_sink_that_raises_is_reported_and_the_run_goes_on(site_with, caplog):
    assert site_with("Broken").simulate("1s")["ticks"] == 1000
    assert "out of order" in caplog.text


def test_a_mistake_in_a_sinks_table_is_found_with_the_rest(site_with):
    with pytest.raises(steadyhand.InputError, match=r"sinks\.mine\.pth: unknown .* mean path"):
        site_with("Diary", {"pth": "x"})


def test_the_command_line_adds_a_sink(site_with, command, template, tmp_path):
    done = command("sim", template("linear"), "--sink", "sinks.py:Diary", "--for", "10ms")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "diary.jsonl").read_text().count('"tick"') == 10
