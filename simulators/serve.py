"""`steadyhand serve`: a site's emulated devices, for another controller or a rig."""

import signal
import threading
from collections.abc import Sequence
from typing import Any

import click

from steadyhand.runtime.commands.display import print_summary
from steadyhand.runtime.commands.options import duration_option, json_option, with_site
from steadyhand.runtime.emulation import serve_devices
from steadyhand.runtime.site import Site


@click.command()
@with_site
@duration_option
@click.option("--only", multiple=True, metavar="DEVICE", help="Serve just this one. May repeat.")
@json_option
def serve(site: Site, duration_s: float | None, only: Sequence[str], as_json: bool) -> None:
    """Serve SITE's devices, emulated, at their addresses. On stopping, judge what was done."""
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopped.set())
    simulator = site.make_simulator()
    with serve_devices(site, simulator, only) as served:
        for name, address in getattr(served, "addresses", {}).items():
            click.echo(f"{name}: {address}", err=True)
        click.echo("Serving. Press Ctrl-C to stop.", err=True)
        stopped.wait(duration_s)
    outcome = simulator.outcome()
    summary: dict[str, Any] = {"cost": outcome.cost, "limit_violations": outcome.limit_violations}
    print_summary(site.name, summary | {"plant": dict(outcome.figures)}, as_json=as_json)
