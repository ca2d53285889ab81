"""Commands that write and check a site file."""

import shlex
import shutil
import textwrap
from pathlib import Path

import click

from steadyhand.runtime import templates
from steadyhand.runtime.commands.options import with_site
from steadyhand.runtime.site import Site


@click.command()
@click.argument("template")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
def init(template: str, directory: Path) -> None:
    """Write a commented DIR/site.toml to start from."""
    path = templates.init(template, directory)
    click.echo(f"Wrote {path}. Try: steadyhand sim {shlex.quote(str(path))}")


@click.command()
@with_site
def check(site: Site) -> None:
    """Report every mistake in SITE, or what it promises. No device is touched."""
    lines = site.check()
    click.echo(f"{site.path}: no mistakes found.")
    width = min(shutil.get_terminal_size((10_000, 0)).columns, 10_000)
    for line in lines:
        click.echo(textwrap.fill(line, width, initial_indent="- ", subsequent_indent="  "))
