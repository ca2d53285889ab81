"""The command that writes a site file."""

import shlex
from pathlib import Path

import click

from steadyhand.runtime import templates


@click.command()
@click.argument("template")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
def init(template: str, directory: Path) -> None:
    """Write a commented DIR/site.toml to start from.

    `steadyhand plugins template` lists the templates.
    """
    path = templates.init(template, directory)
    click.echo(f"Wrote {path}. Try: steadyhand sim {shlex.quote(str(path))}")
