"""The `new` command."""

import shlex
from pathlib import Path

import click

from steadyhand.plugins.scaffold import package


@click.command(epilog=f"KIND is one of {', '.join(package.KINDS)}.")
@click.argument("kind")
@click.argument("name")
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def new(kind: str, name: str, directory: Path | None) -> None:
    """Write a working plugin, with its tests and a site, into DIR (by default NAME)."""
    folder = package.new(kind, name, directory)
    steps = f"cd {shlex.quote(str(folder))} && pip install -e '.[test]' && pytest"
    click.echo(f"Wrote the {kind} {name}. Its README.md says more. Next: {steps}")
