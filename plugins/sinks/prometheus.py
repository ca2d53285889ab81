"""The loop's state as Prometheus metric families. Users' names go in labels, never in names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from steadyhand.plugins.sinks.access import Listening
from steadyhand.plugins.sinks.board import Board
from steadyhand.plugins.sinks.exhibit import Data
from steadyhand.plugins.sinks.server import serve


def export(board: Board, settings: Listening) -> None:
    registry = CollectorRegistry()
    registry.register(Families(board))

    async def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers={"Content-Type": content_type})

    serve("metrics", board, settings, [Route("/metrics", metrics)])


class Families(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[Metric]:
        yield _family("info", "Always 1.", {self._board.link.name: 1}, "site")
        ticking = self._board.health() not in ("starting", "stalled")
        yield _family("up", "1 while the loop ticks.", {(): ticking})
        if state := self._board.state():
            yield from _of_the_loop(state)
            yield from _of_the_plant(state)


def _of_the_loop(state: Data) -> Iterator[Metric]:
    for name, meaning in (
        ("ticks", "Ticks run."),
        ("overruns", "Slots skipped."),
        ("limit_violations", "Ticks at which a hard limit was passed."),
    ):
        yield _family(f"{name}_total", meaning, {(): state[name]})
    yield _family("advice_total", "What became of advice.", state["advice"], "outcome")
    yield _family("dropped_total", "Ticks that a sink missed.", state["dropped"], "sink")
    yield _family("tick_age_seconds", "Since the last tick.", {(): state["age_s"]})
    modes = {mode: mode == state["mode"] for mode in state["modes"]}
    yield _family("mode", "1 for the present mode.", modes, "mode")
    yield _family("held", "1 while an operator holds the mode.", {(): bool(state["hold"])})
    yield _family("cost", "Since the start. It falls when the site earns.", {(): state["cost"]})
    for name, figure in (state["budget"] or {}).items():
        yield _family(f"budget_{re.sub(r'[^a-z0-9]', '_', name)}", "From the ledger.", {(): figure})
    for name, meaning in (("lateness", "Wake-up lateness"), ("tick", "A tick's work")):
        seconds = {p: state["timing_us"][f"{name}_p{p}"] / 1e6 for p in ("50", "99")}
        yield _family(f"{name}_seconds", f"{meaning}, since the start.", seconds, "percentile")


def _of_the_plant(state: Data) -> Iterator[Metric]:
    loads, parts = state["loads"], state["parts"]
    for name, key, meaning in (
        ("load", "value", "The load on a hard limit."),
        ("load_limit", "limit", "That limit."),
    ):
        by_limit = {(load["name"], load["unit"]): load[key] for load in loads}
        yield _family(name, meaning, by_limit, "limit", "unit")
    actions = {
        (part["name"], source): part[source]
        for part in parts
        for source in ("trusted", "advised", "applied")
        if source in part
    }
    yield _family("action", "What was proposed and applied.", actions, "part", "source")
    values = {("", field): value for field, value in state["values"].items()}
    values |= {(p["name"], field): value for p in parts for field, value in p["values"].items()}
    yield _family("value", "A field that the plant shows.", values, "part", "field")
    alarms = {part["name"]: 0 for part in parts} | {alarm["name"]: 1 for alarm in state["alarms"]}
    yield _family("alarm", "1 while a part has an alarm.", alarms, "part")


def _family(name: str, meaning: str, samples: Mapping[Any, float], *labels: str) -> Metric:
    """Take samples by their label, or by a tuple of labels. A `_total` is a counter."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"steadyhand_{name}", meaning, labels=labels)
    for key, value in samples.items():
        values: Iterable[str] = key if isinstance(key, tuple) else (key,)
        family.add_metric(list(values), value)
    return family
