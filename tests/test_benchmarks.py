import sys

import pytest

from benchmarks import __main__ as harness
from benchmarks import page
from benchmarks.figures import Figure


@pytest.mark.parametrize(
    ("figure", "cells"),
    [
        (
            Figure("Plan", 0.6412, "ms", ("cvxpy", 5400.4), 8.42, at_least=8),
            ["Plan", "0.641 ms", "cvxpy: 5,400 ms", "8.42×", "≥ 8×", "yes"],
        ),
        (Figure("Year", 31, "s", at_most=30), ["Year", "31 s", "", "", "≤ 30 s", "**no**"]),
        (Figure("Lost", float("nan"), at_most=0), ["Lost", "nan", "", "", "≤ 0", "**no**"]),
        (Figure("Share", 0.0, "%"), ["Share", "0%", "", "", "", ""]),
    ],
)
def test_a_target_is_on_the_ratio_or_else_on_the_value(figure, cells):
    assert figure.cells() == cells


def test_a_rerun_replaces_only_the_rows_of_what_ran_to_its_end(monkeypatch, tmp_path):
    def result(value):
        return page.Result([Figure("Time", value, "s").cells()] * 2, f"on day {value}")

    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    before = dict.fromkeys(["battery", "gpc", "rig", "rig_long"], result(1))
    page.write(page.PAGE, before, harness.methods())
    monkeypatch.setattr(harness, "run", lambda name, _: {"gpc": None, "rig": result(2)}[name])
    monkeypatch.setattr(sys, "argv", ["benchmarks", "gpc", "rig"])
    assert harness.main().endswith(": gpc")
    assert page.read(page.PAGE) == before | {"rig": result(2)}
