"""The dashboard's routes. docs/integrations.md describes them."""

import gzip
import mimetypes
import secrets
import zlib
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from steadyhand.plugins.pages.assets import asset, plotly_script
from steadyhand.plugins.sinks.access import Listening
from steadyhand.plugins.sinks.entries import Entries
from steadyhand.plugins.sinks.exhibit import Data
from steadyhand.plugins.sinks.server import reply, serve
from steadyhand.runtime.desk import Hold
from steadyhand.runtime.problems import suggest

if TYPE_CHECKING:
    from steadyhand.plugins.sinks.dashboard.sink import Dashboard

_LARGEST_BODY_BYTES = 4096
_SHARED_FILES = ("page.css", "page.js")
_OWN_FILES = ("dashboard.css", "client.js", "parts.js", "dashboard.js")


class File:
    """A part of the page, which a browser fetches once."""

    def __init__(self, name: str, text: str) -> None:
        self._type = mimetypes.guess_type(name)[0]
        self._body = text.encode()
        self._tag = f'W/"{zlib.crc32(self._body):08x}"'

    @cached_property
    def _zipped(self) -> bytes:
        return gzip.compress(self._body, 4)

    def get(self, request: Request) -> Response:
        headers = {"ETag": self._tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
        if request.headers.get("if-none-match") == self._tag:
            return Response(None, 304, headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(self._zipped, 200, headers | {"Content-Encoding": "gzip"}, self._type)
        return Response(self._body, 200, headers, self._type)


class Api:
    def __init__(self, dashboard: "Dashboard") -> None:
        self._dashboard = dashboard
        self._link = dashboard.link
        self._entries = Entries(dashboard.link)
        self._run = secrets.token_hex(4)

    def serve(self, settings: Listening) -> None:
        files = {
            "/": File("index.html", asset("index.html", __package__)),
            "/plotly.js": File("plotly.js", plotly_script()),
            **{f"/{name}": File(name, asset(name)) for name in _SHARED_FILES},
            **{f"/{name}": File(name, asset(name, __package__)) for name in _OWN_FILES},
        }
        routes = [
            Route("/api/state", self._state),
            Route("/api/history", self._history),
            Route("/api/events", self._events),
            Route("/api/site", self._site),
            Route("/api/hold", self._hold, methods=["PUT", "POST", "DELETE"]),
            Route("/api/inputs", self._inputs, methods=["POST"]),
            *(Route(path, file.get) for path, file in files.items()),
        ]
        serve("dashboard", self._dashboard, settings, routes, public=files)

    async def _site(self, request: Request) -> Response:
        context = self._link.plant.context
        site = {
            "run": self._run,
            "name": self._link.name,
            "timezone": context.timezone.key,
            "period_s": context.period_s,
            "advisors": self._link.advisors,
            "spans_s": self._dashboard.history.spans_s,
            "plotted": self._dashboard.history.parts,
        }
        return reply(site | self._dashboard.exhibit.layout())

    async def _state(self, request: Request) -> Response:
        return reply(self._started() | {"run": self._run, "events": self._dashboard.event_count})

    async def _history(self, request: Request) -> Response:
        self._started()
        history, parts = self._dashboard.history, self._dashboard.history.parts
        span, part = request.query_params.get("span", "0"), request.query_params.get("part")
        if span not in map(str, range(len(history.spans_s))):
            raise HTTPException(400, f"span: give a number from 0 to {len(history.spans_s) - 1}.")
        if part in self._dashboard.exhibit.commanded[len(parts) :]:
            raise HTTPException(400, f"part: only the first {len(parts)} have a history.")
        if part and part not in parts:
            raise HTTPException(400, f"part: there is no such part. {suggest(part[:60], parts)}")
        return reply(history.charts(int(span), parts.index(part) if part else None))

    async def _events(self, request: Request) -> Response:
        return reply({"events": [event._asdict() for event in self._dashboard.events.copy()]})

    async def _hold(self, request: Request) -> Response:
        mode: Hold = None
        if request.method != "DELETE":
            body = await _object_in(request)
            if body not in ({"mode": "trusted"}, {"mode": "safe"}):
                raise HTTPException(400, 'Send {"mode": "trusted"} or {"mode": "safe"}.')
            mode = body["mode"]
        self._entries.admit()
        self._link.hold(mode)
        return reply({"accepted": True}, 202)

    async def _inputs(self, request: Request) -> Response:
        values = await _object_in(request)
        part = values.pop("part", None)
        if not isinstance(part, str | None):
            raise HTTPException(400, "part: give its name, in quotes.")
        self._entries.enter(values, part or "")
        return reply({"accepted": True}, 202)

    def _started(self) -> Data:
        if state := self._dashboard.state():
            return state
        raise HTTPException(503, "The loop has not ticked yet.")


async def _object_in(request: Request) -> Data:
    body = b""
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_BODY_BYTES:
                raise HTTPException(413, f"Send at most {_LARGEST_BODY_BYTES} bytes.")
        found = from_json(body)
    except (ValueError, ClientDisconnect):
        found = None
    if not isinstance(found, dict):
        raise HTTPException(400, "Send one JSON object.")
    return found
