"""A recording's file: where it goes, how large it grows, and what a bad disk or path costs."""

import csv
import io
import json
import resource
import sqlite3
import struct
import subprocess
import time
import zlib
from contextlib import closing

import pytest

import steadyhand
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay
from tests.conftest import COMMAND
from tests.garages import charger, garage


def test_run_records_in_the_state_directory_and_appends(command, template, monkeypatch, tmp_path):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "state"))
    line = ("run", template("garage"), "--advisor", "none", "--set", "site.period=50ms", "--json")
    summaries = [json.loads(command(*line, "--for", "200ms").stdout) for _ in range(2)]
    [path] = (tmp_path / "state").glob("*.sqlite")
    assert summaries[0]["recording"] == str(path)
    with Recording(path) as recording:
        ticks = [len(list(recording.frames(run))) for run in recording.runs]
    assert ticks == [summary["ticks"] for summary in summaries]


def test_format_1_can_be_read_from_its_description_alone(template, tmp_path):
    """As docs/recording.md has it. Users' files must stay readable, so this never changes."""
    records = []
    site = steadyhand.load(template("linear"), advisors=["lqr"])
    site.simulate("3ms", record=tmp_path / "run.db", watch=records.append)
    with closing(sqlite3.connect(tmp_path / "run.db")) as database:
        assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
        parts = database.execute("SELECT data FROM ticks ORDER BY minute, part")
        stream = io.BytesIO(zlib.decompressobj().decompress(b"".join(part for (part,) in parts)))
    for serial, record in enumerate(records):
        text_bytes, count, *head = struct.unpack("<IIqqddqqdq", stream.read(72))
        text = json.loads(stream.read(text_bytes))
        floats = struct.unpack(f"<{count}d", stream.read(8 * count))
        assert head[:4] == [serial, record.tick.index, record.tick.elapsed_s, record.tick.time]
        assert (text["mode"], text["advice"]) == ("advised", [["lqr", True, {}]])
        [advice] = record.advice
        assert floats[: -len(text["budget"])] == (
            *(*record.readings.vector, *record.observation.vector, *record.standing),
            *(*record.trusted, *record.action, *record.applied),
            *(*advice.action, *advice.trial_action),
        )


def test_the_cap_holds_and_the_oldest_ticks_go_first(template, tmp_path):
    overrides = {"recording.max_mb": 4, "site.period": "1min"}
    site = steadyhand.load(template("garage"), overrides, advisors=[])
    sizes = []

    def weigh(record):
        sizes.append(sum(file.stat().st_size for file in tmp_path.glob("run.db*")))

    site.simulate("3d", record=tmp_path / "run.db", watch=weigh)
    with Recording(tmp_path / "run.db") as recording:
        kept = [frame.tick.index for frame in recording.frames()]
    assert 2.5e6 < max(sizes) <= 4e6
    assert kept == list(range(kept[0], 4320))
    assert kept[0] > 0
    verdict = replay(tmp_path / "run.db")
    assert (verdict.difference, verdict.ticks + verdict.skipped) == (None, len(kept))


def test_a_full_disk_costs_counted_records_and_no_control(template, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    line = [COMMAND, "sim", template("garage"), "--advisor", "none", "--for", "2d", "--json"]
    done = subprocess.run(
        [*line, "--record", tmp_path / "run.db"],
        preexec_fn=fill_disk,
        capture_output=True,
        text=True,
        timeout=120,
    )
    summary = json.loads(done.stdout)
    with Recording(tmp_path / "run.db") as recording:
        kept = sum(1 for _ in recording.frames())
    assert (summary["ticks"], 0 < kept < 576) == (576, True)
    assert "cannot be written" in done.stderr
    assert summary["dropped"]["recording"] == 576 - kept


def test_a_stalled_disk_costs_counted_records_and_recording_then_goes_on(tmp_path):
    path, deadline = tmp_path / "run.db", time.monotonic() + 90
    site = garage(60, site__period="2ms")
    with site.open(real_time=True, record=path) as session:
        with closing(sqlite3.connect(path, timeout=60)) as stall:
            stall.execute("BEGIN IMMEDIATE")
            while not session.summary()["dropped"]["recording"]:
                session.step()
                assert time.monotonic() < deadline
        while session._journal._feed.outlets[-1].backlog:
            session.step()
            assert time.monotonic() < deadline
        last = session.step()
    with Recording(path) as recording:
        frames = list(recording.frames())
    summary = session.summary()
    assert frames[-1].tick.index == last.tick.index
    assert len(frames) + summary["dropped"]["recording"] == summary["ticks"]


def other_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE accounts (name)")


def later_format(path):
    garage().simulate("1s", record=path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (other_database, "is not a recording"),
        (lambda path: path.write_text("[site]\n"), "is not a recording"),
        (lambda path: path.write_bytes(b"PK\3\4\0\0" * 100), "is not a recording"),
        (later_format, "has format 2"),
        (lambda path: path.mkdir(), "not an ordinary file"),
    ],
)
def test_what_is_not_ours_to_write_is_refused_untouched(tmp_path, make, words):
    make(path := tmp_path / "run.db")
    before = path.is_file() and path.read_bytes()
    with pytest.raises(steadyhand.InputError, match=words):
        garage().open(real_time=True, record=path)
    assert before == (path.is_file() and path.read_bytes())


def test_two_loops_cannot_share_a_recording(tmp_path):
    refused = pytest.raises(steadyhand.InputError, match="in use by another loop")
    with garage().open(record=tmp_path / "run.db"), refused:
        garage().open(record=tmp_path / "run.db")


@pytest.mark.parametrize("verb", ["replay", "export"])
def test_a_file_that_is_no_recording_gets_one_line(command, tmp_path, verb):
    (tmp_path / "notes.txt").write_text("Buy milk.\n" * 100)
    done = command(verb, "notes.txt")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith("notes.txt: is damaged, or is not a recording")


def test_a_changed_byte_in_the_ticks_is_noticed(tmp_path):
    garage().simulate("5s", record=tmp_path / "run.db")
    with closing(sqlite3.connect(tmp_path / "run.db")) as database, database:
        [(data,), *_] = database.execute("SELECT data FROM ticks WHERE part = 0").fetchall()
        changed = data[:-2] + bytes([data[-2] ^ 0xFF]) + data[-1:]
        database.execute("UPDATE ticks SET data = ? WHERE data = ?", (changed, data))
    with pytest.raises(steadyhand.InputError, match="fail their checksum"):
        replay(tmp_path / "run.db")


def test_export_keeps_every_digit_and_text_stays_text(command, tmp_path):
    records, bays = [], {"=cmd()": charger(), 'b,"2"': charger()}
    site = garage(2, plant__chargers=bays, advisors={"@twin": {"use": "fair-share"}})
    site.simulate("5s", record=tmp_path / "run.db", watch=records.append)
    assert command("export", "run.db", "run.csv").returncode == 0
    rows = list(csv.DictReader(io.StringIO((tmp_path / "run.csv").read_text())))
    for row, record in zip(rows, records, strict=True):
        assert float(row['applied.b,"2"']) == record.applied[1]
        assert float(row["advice.@twin.=cmd()"]) == record.advice[0].action[0]
        assert float(row["observation.parked_h.=cmd()"]) == record.observation["parked_h"][0]
        assert (row["readings.price"], row["mode"]) == ("", "advised")
    assert not any(title.startswith(("=", "@")) for title in rows[0])
    assert "Mode advised" in command("export", "run.db", "--rows", "events").stdout
    assert command("export", "run.db", "--rows", "minutes").stdout.count("\n") == 2
    (tmp_path / "site.toml").write_text("[site]\n")
    for kept in ("run.db", "site.toml"):
        assert command("export", "run.db", kept).returncode == 2
    assert (tmp_path / "site.toml").read_text() == "[site]\n"
    assert replay(tmp_path / "run.db").ticks == 5


def test_a_sinks_settings_are_not_recorded(tmp_path):
    (tmp_path / "s.py").write_text(
        "from pydantic import BaseModel\n"
        "class S:\n"
        "    class Settings(BaseModel):\n"
        "        password: str\n"
        "    def __init__(self, link, settings): pass\n"
    )
    site = garage(sinks={"s": {"use": f"{tmp_path}/s.py:S", "password": "hunter2"}})
    site.simulate("1s", record=tmp_path / "run.db")
    with Recording(tmp_path / "run.db") as recording:
        assert "hunter2" not in json.dumps(recording.runs[0].site)
        assert recording.runs[0].site["document"]["plant"]["price"] == 0.25


def test_observing_leaves_the_sites_own_recording_to_the_loop(tmp_path):
    site = garage(recording__path=str(tmp_path / "run.db"))
    with site.open(real_time=True, observe=True, record=True) as session:
        assert session.summary()["recording"] == str(tmp_path / "run-observed.db")


def test_observing_sends_nothing_and_shows_what_it_would(tmp_path):
    records = []
    site = garage(
        site__period="10ms", simulator__cars="ideal", advisors={"twin": {"use": "fair-share"}}
    )
    summary = site.run("100ms", observe=True, record=tmp_path / "run.db", watch=records.append)
    assert {record.mode for record in records} == {"observe"}
    assert records[-1].action.tolist() == [8] * 4
    assert summary["plant"]["delivered_kwh"] == summary["budget"]["worst_excess"] == 0
    assert replay(tmp_path / "run.db").difference is None
