"""Whatever a site file, a profile or a series holds, it gives a result or a clear error.

For a longer search: pytest tests/test_fuzz.py --hypothesis-profile=fuzz
"""

import datetime
import json
import math
import tomllib
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import get_args, get_origin

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from steadyhand import InputError, Site
from steadyhand.hal.profiles.model import Profile
from steadyhand.plugins.series.quantities import CO2, LOAD, PRICE
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.source import Source
from steadyhand.runtime import registry
from steadyhand.runtime.sitefile import Sections, SiteSettings
from tests.devices import device, wired
from tests.plugins.test_series import AUTUMN, PARIS, SPELLINGS

ABSENT = object()
NUMBERS = [0, -1, 1, 3, 0.5, 10**5, 10**9, 2**70, 1e-300, 1e-12, 1e14, -1e14, 1e300, math.nan]
DURATIONS = ["0", "0.000001us", "1us", "1ms", "1d", "36500d"]
MOMENTS = [datetime.datetime.min, datetime.datetime.max, datetime.date(1969, 1, 1), datetime.time()]
TEXTS = ["", "x", "\0", "é" * 300, "~nobody-at-all/x.toml", ".", "{", True]
SHAPES = [[], {}, [[]], [0, 0], [1, -1], [[1e14]], ["x"], [{}], {"": {}}, ABSENT]
WILD = [*NUMBERS, *DURATIONS, *MOMENTS, *TEXTS, *SHAPES]


@cache
def shipped(name, kind):
    package, _, resource = registry.find(name, kind).target.partition(":")
    return (files(package) / resource).read_text()


def places(value, annotation=None, path=()):
    """Yield the path of each value in a document, and of each setting that its model adds."""
    kinds = list(_kinds(annotation))
    model = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
    if path:
        yield path
    if isinstance(value, list):
        yield from (p for each in value[:1] for p in places(each, model, (*path, 0)))
    elif model and dict not in map(get_origin, kinds):
        for name, field in model.model_fields.items():
            inner = value.get(name) if isinstance(value, dict) else None
            yield from places(inner, field.annotation, (*path, name))
    elif isinstance(value, dict):
        for name in list(value)[: 2 if model else None]:
            yield from places(value[name], model, (*path, name))


def _kinds(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from _kinds(argument)


def site_places(document):
    models = {"site": SiteSettings}
    for kind, default in (
        ("plant", ""),
        ("controller", ""),
        ("simulator", document["plant"]["use"]),
    ):
        plugin = registry.find(document.get(kind, {}).get("use", default), kind).load()
        models[kind] = getattr(plugin, "Settings", None)
    own = [p for key, model in models.items() for p in places(document.get(key), model, (key,))]
    return own + list(places({}, Sections))


def change(document, path, value):
    """Set or remove a value, unless an earlier change has taken its place away."""
    *tables, last = path
    try:
        for key in tables:
            document = document.setdefault(key, {}) if isinstance(key, str) else document[key]
        if value is ABSENT:
            del document[last]
        elif isinstance(document, dict) == isinstance(last, str):
            document[last] = tomllib.loads(tomli_w.dumps({"copy": value}))["copy"]
    except (AttributeError, LookupError, TypeError):
        pass


def changed(data, document, paths):
    edits = st.tuples(st.sampled_from(paths), st.sampled_from(WILD))
    for path, value in data.draw(st.lists(edits, min_size=1, max_size=2)):
        change(document, path, value)
    return document


@contextmanager
def result_or_clear_error():
    try:
        yield
    except InputError as error:
        refusal = error
    else:
        return
    assert all(problem.file and problem.message for problem in refusal.problems)
    assert "Error(" not in str(refusal)  # an exception that was merely passed on


def try_site(document):
    with result_or_clear_error():
        site = Site(Path("site.toml"), document)
        site.check()
        summary = site.simulate(f"{3 * site.settings.period:f}s")
        assert math.isfinite(summary["cost"])


def try_profile(document, path):
    path.write_text(tomli_w.dumps(document))
    own = device(str(path))
    devices, meter = ([own], None) if "writes" in document else ([device()], own)
    with result_or_clear_error(), wired(*devices, meter=meter) as run:
        run.site.check()
        run.step(2)


def try_series(text, path, quantity, **more):
    path.write_text(text)
    with result_or_clear_error():
        series = read_series(Source(file=path, **more), quantity, PARIS)
        assert (np.diff(series.edges) > 0).all()
        assert np.isfinite([*series.edges, *series.values]).all()


@pytest.mark.parametrize("name", registry.names("template"))
@settings(max_examples=settings().max_examples // 6)
@given(st.data())
def test_a_site_file(name, data):
    document = tomllib.loads(shipped(name, "template")) | {"advisors": {}}
    try_site(changed(data, document, site_places(document)))


@given(st.sampled_from(registry.names("profile")), st.data())
def test_a_profile(tmp_path_factory, name, data):
    document = tomllib.loads(shipped(name, "profile"))
    changed(data, document, list(places(document, Profile)))
    try_profile(document, tmp_path_factory.mktemp("profile") / "own.toml")


SCRAPS = [
    *("", ",", ";", "\t", '"', "\n", "\r", "\0", " - ", ":", "-", "{", "end", "unit", "f1", "²"),
    *("1e308", "-1e308", "nan", "9" * 5000, "24:00", "0001-01-01", "2199-12-31 23:59", "+23:59"),
    *("UTC+99", "(CEST)", "Jan 1, 12:00 am", "13/13/2024", "1700000000", "kWh", "EUR/Wh"),
]
NORD_POOL = {"deliveryStart": "2025-05-06T22:00:00Z", "entryPerArea": {"SE3": 900}}
FILES = [
    *(spell(AUTUMN) for spell in SPELLINGS.values()),
    json.dumps({"currency": "SEK", "multiAreaEntries": [NORD_POOL]}),
]
OPTIONS = {
    "column": st.sampled_from(["time", "price", "end", ""]),
    "time_column": st.sampled_from(["time", "price", "end", ""]),
    "unit": st.sampled_from(["kWh", "W", "EUR/MWh", ""]),
    "gaps": st.just("hold"),
    "year": st.just(2024),
    "scale": st.sampled_from([0, -1, 1e14]),
    "move_to": st.sampled_from(["1971-01-01T00:00", "2199-12-31T23:59"]),
}


@settings(max_examples=3 * settings().max_examples)
@given(
    st.sampled_from(FILES),
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 20), st.sampled_from(SCRAPS))),
    st.sampled_from([None, 60, 150]),
    st.sampled_from([PRICE, LOAD, CO2]),
    st.lists(st.sampled_from(list(OPTIONS)), max_size=2).flatmap(
        lambda keys: st.fixed_dictionaries({key: OPTIONS[key] for key in keys})
    ),
)
def test_a_series(tmp_path_factory, text, splices, length, quantity, options):
    for at, cut, scrap in splices[:3]:
        text = text[:at] + scrap + text[at + cut :]
    try_series(text[:length], tmp_path_factory.getbasetemp() / "series.csv", quantity, **options)
