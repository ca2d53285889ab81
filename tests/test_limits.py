"""Input just within each limit of docs/limits.md is taken, and just past it is refused."""

from pathlib import Path

import pytest

import steadyhand
from steadyhand import InputError
from steadyhand.plugins.files import text
from steadyhand.plugins.series.quantities import PRICE
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.sitefile import parse_assignment, read_toml
from tests.garages import charger, garage
from tests.loops import template_path

TOML = {
    "is over 4 MB": (4_000_000, lambda n: "#" * n),
    "a.a.a: is nested over 20 deep": (20, lambda n: "a." * (n - 1) + 'a = ""'),
    "a.0.0: is nested over 20 deep": (20, lambda n: "a = " + "[" * n + "]" * n),
    "a: holds the character NUL": (0, lambda n: 'a = "' + r"\u0000" * n + '"'),
}


@pytest.mark.parametrize("refusal", TOML)
def test_of_any_toml_file(tmp_path, refusal):
    most, write = TOML[refusal]
    (path := tmp_path / "a.toml").write_text(write(most))
    read_toml(path)
    path.write_text(write(most + 1))
    with pytest.raises(InputError, match=f"a.toml: {refusal}"):
        read_toml(path)


@pytest.mark.parametrize(
    "deep", ["a." * 10**5 + "a = 1", "[" + '"a b" . ' * 10**5 + "a]", "a = " + "[" * 10**5], ids=len
)
def test_nesting_that_would_exhaust_the_parser_is_refused(tmp_path, deep):
    (path := tmp_path / "a.toml").write_text(deep)
    with pytest.raises(InputError, match="is nested over 20 deep"):
        read_toml(path)


def test_so_is_an_override_that_deep():
    for assignment in ("site" + ".a" * 2000 + "=1", "site.seed={" + "a." * 2000 + "a=1}"):
        with pytest.raises(InputError):
            steadyhand.load(template_path("linear"), dict([parse_assignment(assignment)]))


def test_a_file_without_end_is_refused():
    with pytest.raises(InputError, match="is over 4 MB"):
        read_toml(Path("/dev/zero"))


def stepped(count):
    steps_a = [6 + n / 100 for n in range(count)]
    return [charger(steps_a=steps_a[at : at + 100]) for at in range(0, count, 100)]


def nested(depth):
    return {"main": {"limit_a": 9}} | {
        str(n): {"limit_a": 9, "parent": str(n - 1) if n > 1 else "main"} for n in range(1, depth)
    }


def many(count, **table):
    return {f"n{n}": table for n in range(count)}


GARAGES = {
    "chargers: has 2,001 entries. Give 2,000": (2000, garage),
    "chargers: their steps_a hold 1,001 pilots": (1000, lambda n: garage(stepped(n))),
    "over 20 deep": (20, lambda n: garage(plant__circuits=nested(n))),
    "advisors: has 33 entries": (32, lambda n: garage(advisors=many(n, use="fair-share"))),
    "sinks: has 33 entries": (32, lambda n: garage(sinks=many(n, use="metrics"))),
}


@pytest.mark.parametrize("refusal", GARAGES)
def test_of_a_site(refusal):
    most, load = GARAGES[refusal]
    load(most)
    with pytest.raises(InputError, match=refusal):
        load(most + 1)


def test_a_hundred_mistakes_of_a_section_are_listed_and_the_rest_counted():
    with pytest.raises(InputError, match="and 7 more mistakes") as raised:
        garage(realtime=many(107))
    assert len(raised.value.problems) == 101


SERIES = {
    "over 10 lines": (10, lambda n: "2025-05-01,1\n" * n),
    "over 2,000 cells": (2000, lambda n: "t,v\n2025-05-01,1" + "," * (n - 2)),
    "has 1,001 columns": (1000, lambda n: "t,price" + ",x" * (n - 2) + "\n2025-05-01,1"),
    "MB of text": (5000, lambda n: "2025-05-01,1".ljust(n)),
}


@pytest.mark.parametrize("refusal", SERIES)
def test_of_a_series_scaled_down(tmp_path, monkeypatch, refusal):
    for name, scaled in {"MOST_LINES": 10, "MOST_CELLS": 2000, "MOST_CHARACTERS": 5000}.items():
        monkeypatch.setattr(text, name, scaled)
    most, write = SERIES[refusal]
    (path := tmp_path / "a.csv").write_text(write(most))
    read_series(Source(file=path, timezone="UTC"), PRICE, None)
    path.write_text(write(most + 1))
    with pytest.raises(InputError, match=refusal):
        read_series(Source(file=path, timezone="UTC"), PRICE, None)
