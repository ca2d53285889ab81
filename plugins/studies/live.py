"""The demo's live form: a simulated site at a pace that can be watched on the dashboard."""

import secrets
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import click

from steadyhand.runtime.clock import NS_PER_S, RealClock
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.site import load
from steadyhand.runtime.sitefile import Table

_LEAST_TICKS_PER_S = 3
_HEAD_START_TICKS = 270  # run at full speed, so that the charts open with something in them
_HONEST_S = 60
_STARTING_S = 30


def show_live(path: Path, turncoat: Table, period_s: float) -> None:
    """Run until interrupted. The advisor in `turncoat` turns hostile after a minute."""
    pause_s = min(period_s, 1 / _LEAST_TICKS_PER_S)
    honest_s = (_HEAD_START_TICKS + _HONEST_S / pause_s) * period_s
    # This token guards only a simulation, and dies with it, so it may be shown.
    token, port = secrets.token_urlsafe(16), _free_port()
    path.with_name("token").write_text(token)
    overrides = {
        "advisors.turncoat.after": f"{honest_s:f}s",
        "sinks.dashboard": {"port": port, "token_file": "token"},
    }
    with load(path, turncoat | overrides).open() as session:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: session.stop())
        _await_server(port)
        speed = f"at {period_s / pause_s:g} times" if period_s > pause_s else "in"
        click.echo(
            f"Open http://127.0.0.1:{port}/#token={token}\n"
            f"The site is simulated, {speed} real time. Its advisor turns hostile after a minute. "
            "Ctrl-C ends it."
        )
        clock = RealClock(round(pause_s * NS_PER_S))

        def pace(record: Record) -> None:
            if record.tick.index >= _HEAD_START_TICKS:
                clock.wait(record.tick.index - _HEAD_START_TICKS)

        session.run(watch=pace)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


def _await_server(port: int) -> None:
    """A link must work as soon as it is shown. If the sink has failed, the loop will say why."""
    deadline_s = time.monotonic() + _STARTING_S
    while time.monotonic() < deadline_s:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
