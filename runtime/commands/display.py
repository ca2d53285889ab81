"""Summaries and progress, for people and for programs."""

import json
import logging
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click
import numpy as np

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.session import Watcher
from steadyhand.runtime.summary import Summary

log = logging.getLogger(__name__)

_FOR_PROGRAMS = ("budget.trusted_cost", "budget.booked_cost")  # people would compare them to `cost`
_PACE_S = 5.0
_MOST_TOLD = 200  # parts in one line


def print_json(figures: Mapping[str, Any]) -> None:
    click.echo(json.dumps(_finite(figures), indent=2, default=np.generic.item))


def print_summary(title: str, summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    click.echo(title)
    for key, value in summary.items():
        if isinstance(value, Mapping):
            told = [name for name in value if f"{key}.{name}" not in _FOR_PROGRAMS]
            shown = ", ".join(f"{name} {_number(value[name])}" for name in told)
        else:
            shown = _number(value)
        click.echo(f"  {key:<17} {shown}")


class Commentary:
    """A watcher for `--observe`: logs what would be sent when that changes, at a readable pace."""

    def __init__(self, plant: Plant, then: Watcher | None) -> None:
        self._field = plant.action.field
        self._then = then
        self._told = b""
        self._next_s = 0.0

    def __call__(self, record: Record) -> None:
        if record.tick.elapsed_s >= self._next_s and record.action.tobytes() != self._told:
            self._told, self._next_s = record.action.tobytes(), record.tick.elapsed_s + _PACE_S
            field, values = self._field, record.action[:_MOST_TOLD].tolist()
            parts = (
                f"{part} {value:g}"
                for part, value in zip(field.parts or ("",), values, strict=False)
            )
            more = ", and more" * (record.action.size > _MOST_TOLD)
            log.info("Would send %s: %s%s.", field.name, ", ".join(parts).strip(), more)
        if self._then:
            self._then(record)


@contextmanager
def counter(label: str) -> Iterator[Callable[[float, float], None]]:
    """Show a bar on standard error, if that is a terminal. Tell it what is done, and of what."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def progress(label: str, duration_s: float) -> Iterator[Watcher | None]:
    """Show how far a run has come."""
    with counter(label) as count:

        def advance(record: Record) -> None:
            if record.tick.index % 16 == 0:
                count(record.tick.elapsed_s, duration_s)

        yield advance if sys.stderr.isatty() else None


def _number(value: object) -> str:
    if value is None:
        return "none"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float | np.floating) and not math.isfinite(value) else value
