"""The `report` command."""

from pathlib import Path

import click

from steadyhand.plugins.studies.report import report as write_report


@click.command()
@click.argument("recording", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page to write. Default: named as the recording, in this folder.",
)
@click.option("--last", metavar="DURATION", help="Cover only the latest stretch, such as 7d.")
def report(recording: Path, output: Path | None, last: str | None) -> None:
    """Write one HTML page on RECORDING: cost, advice, limits, timing and faults."""
    click.echo(f"Wrote {write_report(recording, output, last=last)}.")
