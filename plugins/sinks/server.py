"""An HTTP server in a thread, behind one gate for every route."""

import hmac
import logging
import socket
import ssl
import threading
from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from steadyhand.plugins.pages.charts import as_json
from steadyhand.plugins.sinks.access import Listening, is_loopback, make_token, read_token
from steadyhand.plugins.sinks.board import Board
from steadyhand.plugins.sinks.entries import TooFastError
from steadyhand.runtime.directories import state_directory
from steadyhand.runtime.problems import InputError, Problem

log = logging.getLogger(__name__)

_MOST_CONNECTIONS = 500
_HEADERS = [
    (
        "Content-Security-Policy",  # plotly sets styles inline
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


def reply(content: object, status: int = 200) -> Response:
    return Response(as_json(content), status, {"Cache-Control": "no-store"}, "application/json")


class Gate:
    """Every change needs the token. So does reading, for all but a visitor on this machine."""

    def __init__(self, app: ASGIApp, token: bytes, local: bool, public: Collection[str]) -> None:
        self._app = app
        self._token = token
        self._local = local
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            return reply({"error": "Pages from other origins may not call this server."}, 403)
        reading = scope["method"] in ("GET", "HEAD")
        if reading and (scope["path"] in self._public or self._from_this_machine(headers)):
            return None
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(offered.encode(), self._token):
            return None
        refusal = reply({"error": "Send the token, as `Authorization: Bearer TOKEN`."}, 401)
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _from_this_machine(self, headers: Headers) -> bool:
        """A proxy, or a page whose name was rebound to loopback, also connects from here."""
        if not self._local or "forwarded" in headers or "x-forwarded-for" in headers:
            return False
        try:
            return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")
        except ValueError:
            return False


def serve(
    name: str,
    board: Board,
    settings: Listening,
    routes: Sequence[Route],
    public: Collection[str] = (),
) -> None:
    """Serve `routes` and `/health`. The `public` paths say nothing of the site."""

    async def health(request: Request) -> Response:
        found = board.health()
        return reply({"health": found}, 200 if found in ("ok", "degraded") else 503)

    token_file = settings.token_file or make_token(state_directory() / f"{name}.token")
    app = Starlette(
        routes=[*routes, Route("/health", health)],
        exception_handlers={InputError: _explain, HTTPException: _explain},
    )
    config = uvicorn.Config(
        Gate(app, read_token(token_file), is_loopback(settings.host), public),
        headers=_HEADERS,
        ssl_certfile=settings.certificate,
        limit_concurrency=_MOST_CONNECTIONS,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="error",  # a stranger's malformed request is no event
    )
    try:
        config.load()
    except ssl.SSLError:
        message = "holds no private key followed by its certificate. Give both, as PEM."
        raise InputError(Problem("", message, str(settings.certificate))) from None
    listener = _listen(name, settings)
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"http{'s' * config.is_ssl}://{host}:{listener.getsockname()[1]}/"
    log.info("%s: serving %s with the token in %s", name, address, token_file)


def _listen(name: str, settings: Listening) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        message = f"{error.strerror}. Choose another host or port."
        raise InputError(Problem(f"sinks.{name}", message)) from None
    # Connections inherit this. Without it, each reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return reply({"error": error.detail}, error.status_code)
    return reply({"error": str(error)}, 429 if isinstance(error, TooFastError) else 400)
