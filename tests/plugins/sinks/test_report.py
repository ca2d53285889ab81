"""The report's figures against the runs' own summaries, and its page in headless Chromium."""

import json
import re
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

import steadyhand
from benchmarks.processes import Running, eventually
from steadyhand.plugins.studies.report import report
from tests.hostile_names import write_site


def figures(recording, **options):
    page = report(recording, recording.with_suffix(".html"), **options)
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text())[1])


def line(found, section, chart=0):
    return found["plots"][section]["charts"][chart]["series"][0]["values"]


@pytest.fixture(scope="module")
def garage(tmp_path_factory):
    """Four hours in which `<script>` falls silent once."""
    folder, currents_a = tmp_path_factory.mktemp("report"), []
    site = steadyhand.load(write_site(folder), {"site.period": "30s"})
    with site.open(record=folder / "garage.sqlite") as session:
        read, silent = session.equipment.read, [*site.plant.readings.positions("<script>").values()]

        def read_with_an_outage(tick):
            vector = read(tick)
            vector[silent] *= np.nan if 400 <= tick.index < 404 else 1
            return vector

        session.equipment.read = read_with_an_outage
        summary = session.run(4 * 3600, lambda r: currents_a.append(r.readings["current_l1_a"]))
    return folder / "garage.sqlite", summary, np.nansum(currents_a, axis=1).max()


def test_the_figures_are_those_of_the_run(garage):
    recording, summary, peak_a = garage
    found = figures(recording)
    assert (found["ticks"], found["followed"]) == (480, summary["advice"]["followed"])
    assert found["cost"] == pytest.approx(summary["cost"])
    assert line(found, "cost")[-1] == pytest.approx(summary["cost"], rel=1e-3)
    assert found["trusted_cost"] == pytest.approx(summary["budget"]["trusted_cost"])
    assert found["loads"][0]["value"] == pytest.approx(peak_a, abs=0.01)
    assert [(each["name"], each["span_s"]) for each in found["alarms"]["rows"]] == [
        ("<script>", 120)
    ]


def test_last_covers_only_the_latest_stretch(garage):
    found = figures(garage[0], last="30min")
    assert (found["ticks"], found["alarms"]["count"]) == (60, 0)
    assert found["cost"] < garage[1]["cost"] / 2


def test_the_excess_is_what_a_run_without_the_advisor_shows(template, tmp_path):
    """On the linear plant the shadow is exact."""
    path, recording = template("linear"), tmp_path / "linear.sqlite"
    duration = "200ms"
    alone = steadyhand.load(path, advisors=[]).simulate(duration)
    turncoat = {"advisors.turncoat": {"use": "turncoat", "honest": "lqr", "after": "100ms"}}
    advised = steadyhand.load(
        path, turncoat | {"combiner": {"probation": False, "stake": 1e9}}
    ).simulate(duration, record=recording)
    found = figures(recording)
    excess = found["booked_cost"] - found["trusted_cost"]
    assert excess == pytest.approx(advised["cost"] - alone["cost"], rel=1e-6)
    assert abs(excess) > 1e-3


def test_runs_add_up_and_other_sites_are_left_out(template, tmp_path):
    recording = tmp_path / "many.sqlite"
    steadyhand.load(template("linear"), advisors=[]).simulate("10ms", record=recording)
    site = steadyhand.load(write_site(tmp_path), advisors=[])
    summaries = [site.simulate("10s", record=recording) for _ in range(2)]
    found = figures(recording)
    assert (found["ticks"], found["other_runs"], found["trusted_cost"]) == (200, 1, None)
    assert found["cost"] == pytest.approx(sum(summary["cost"] for summary in summaries))
    assert found["gaps"]["rows"][0]["cause"] == "stop"
    assert line(found, "cost").count(None) == 1
    assert len(line(found, "cost")) > 100, "a short recording is drawn from its ticks"


def test_the_page_stands_alone_and_shows_names_as_text(page, garage, command, tmp_path):
    assert command("report", garage[0]).stdout == "Wrote garage.html.\n"
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto((tmp_path / "garage.html").as_uri())
    expect(page.locator("h1")).to_have_text("</title></script><script>window.hacked=1</script>")
    expect(page.locator("#faults td").first).to_have_text("<script>")
    expect(page.locator("#faults .event").filter(has_text="<script>: unreach")).to_have_count(1)
    expect(page.locator("#limits .load").first).to_contain_text("<i>main L1")
    for section, traces in ("cost", 3), ("advice", 4), ("limits", 1), ("timing", 2):
        expect(page.locator(f"#{section} .scatterlayer .trace")).to_have_count(traces)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.requested == [page.url]


def test_a_recording_that_is_being_written_or_was_cut_off(tmp_path):
    recording = tmp_path / "live.sqlite"
    options = "--advisor", "none", "--record", recording

    def has(runs):
        with suppress(steadyhand.InputError):
            return figures(recording)["runs"]["count"] == runs

    for runs in 1, 2:
        with Running(tmp_path, "run", write_site(tmp_path), *options):
            eventually(partial(has, runs))
    assert [gap["cause"] for gap in figures(recording)["gaps"]["rows"]] == ["crash"]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["missing.sqlite"], "there is no such file"),
        (["site.toml"], "not a recording"),
        (["RECORDING", "-o", "RECORDING"], "ends in .html"),
        (["RECORDING", "-o", "nowhere/page.html"], "cannot be written"),
        (["RECORDING", "--last", "soon"], "is no duration"),
    ],
)
def test_bad_input_is_refused(garage, command, tmp_path, arguments, told):
    write_site(tmp_path)
    result = command("report", *(garage[0] if each == "RECORDING" else each for each in arguments))
    assert (result.returncode, told in result.stderr) == (2, True), result.stderr
    assert not list(tmp_path.glob("*.html"))
