"""The command that checks a site file."""

import atexit
import gc
import shutil
import textwrap
from collections.abc import Sequence

import click

from steadyhand.runtime.commands.options import with_site
from steadyhand.runtime.site import Site
from steadyhand.runtime.timing import measure


@click.command()
@with_site
@click.option("--timing", is_flag=True, help="Also try whether this machine can hold the period.")
def check(site: Site, timing: bool) -> None:
    """Report every mistake in SITE, or what it promises. No device is touched."""
    atexit.register(gc.freeze)  # a last collection of scipy's objects takes a tenth of the time
    lines = site.check()
    click.echo(f"{site.path}: no mistakes found.")
    _list(lines)
    if timing:
        click.echo("Timing, for about ten seconds:")
        measured = measure(site)
        _list(measured.describe())
        if not measured.holds:
            raise SystemExit(1)


def _list(lines: Sequence[str]) -> None:
    width = min(shutil.get_terminal_size((10_000, 0)).columns, 10_000)
    for line in lines:
        click.echo(textwrap.fill(line, width, initial_indent="- ", subsequent_indent="  "))
