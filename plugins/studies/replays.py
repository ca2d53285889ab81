"""Commands that read a recording back."""

import sys
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO, get_args

import click

from steadyhand.plugins.studies.what_if import what_if
from steadyhand.runtime.commands.display import print_json
from steadyhand.runtime.commands.options import json_option
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording import export as exporting
from steadyhand.runtime.recording import replay as replaying
from steadyhand.runtime.recording.database import is_database
from steadyhand.runtime.recording.reader import Gap, Recording

_CAUSES = {"stop": "the loop was stopped", "crash": "the loop did not stop in good order"}
_recording = click.argument("recording", type=click.Path(path_type=Path))


@click.command()
@_recording
@click.option(
    "--from",
    "from_tick",
    type=click.IntRange(min=0),
    default=0,
    metavar="TICK",
    help="Start at the first checkpoint from this tick on.",
)
@click.option(
    "--advisor", metavar="NAME|FILE.py:Class", help="Estimate what this one would have cost."
)
@json_option
def replay(recording: Path, from_tick: int, advisor: str | None, as_json: bool) -> None:
    """Decide every tick of RECORDING again, and exit with 1 at the first that differs."""
    if advisor:
        _estimate(recording, advisor, from_tick, as_json)
        return
    verdict = replaying.replay(recording, from_tick=from_tick)
    if as_json:
        print_json(asdict(verdict) | {"gaps": [gap._asdict() for gap in verdict.gaps]})
    else:
        _print_verdict(verdict)
    if verdict.difference:
        sys.exit(1)


@click.command()
@_recording
@click.argument("output", metavar="[CSV]", required=False, type=click.Path(path_type=Path))
@click.option("-o", "--output", "named", type=click.Path(path_type=Path), help="The same as CSV.")
@click.option(
    "--rows",
    type=click.Choice(get_args(exporting.Sheet)),
    default="ticks",
    show_default=True,
    help="What each row is.",
)
def export(recording: Path, output: Path | None, named: Path | None, rows: exporting.Sheet) -> None:
    """Write RECORDING as CSV, to a file or to standard output."""
    if not (output := output or named) or str(output) == "-":
        exporting.export(recording, sys.stdout, rows)
        return
    with Recording(recording), _create(output) as file:
        count = exporting.export(recording, file, rows)
    click.echo(f"Wrote {count:,} {rows} to {output}.")


def _create(output: Path) -> TextIO:
    try:
        if output.is_file() and output.stat().st_size and not _is_table(output):
            message = "an export must not replace another kind of file. Name a .csv file."
            raise InputError(Problem("", message, str(output)))
        return output.open("w", encoding="utf-8", errors="replace", newline="")
    except OSError as error:
        message = f"cannot be written ({error.strerror}). Name another file."
        raise InputError(Problem("", message, str(output))) from None


def _is_table(path: Path) -> bool:
    return path.suffix.lower() == ".csv" and not is_database(path)


def _print_verdict(verdict: replaying.Verdict) -> None:
    if verdict.trimmed:
        click.echo(f"The oldest {verdict.trimmed:,} ticks were deleted to keep under the cap.")
    for gap in verdict.gaps:
        click.echo(f"Gap from {_moment(gap.start)} to {_moment(gap.end)}: {_cause(gap)}.")
    if verdict.skipped:
        click.echo(f"{verdict.skipped:,} ticks come before a checkpoint, and are not replayed.")
    if not (found := verdict.difference):
        click.echo(f"{verdict.ticks:,} ticks replayed: every action is the same, bit for bit.")
        return
    click.echo(
        f"Tick {found.tick} of run {found.run}, at {_moment(found.time)}, differs: {found.what} "
        f"was {found.recorded} and is now {found.replayed}. The {verdict.ticks:,} ticks before it "
        "are the same."
    )


def _estimate(recording: Path, advisor: str, from_tick: int, as_json: bool) -> None:
    estimate = what_if(recording, advisor, from_tick=from_tick)
    if as_json:
        print_json(asdict(estimate))
        return
    click.echo(f"Over {estimate.ticks:,} ticks:")
    click.echo(f"  {estimate.recorded_cost:>12.6g}  is what the recorded run cost")
    click.echo(f"  {estimate.trusted_cost:>12.6g}  the trusted controller alone, on the model")
    click.echo(f"  {estimate.advisor_cost:>12.6g}  {advisor} alone, on the model")
    if (worst := estimate.advisor_cost_at_worst) > estimate.advisor_cost:
        click.echo(f"  {worst:>12.6g}  without the gain that the recording cannot prove")
    least = (
        f"A stake of {estimate.least_stake:.4g} or more" if estimate.least_stake else "Any stake"
    )
    click.echo(f"{least} would have let it through unchanged; the site's is {estimate.stake:.4g}.")
    if estimate.unadvised_ticks:
        click.echo(f"It gave no advice at {estimate.unadvised_ticks:,} ticks.")


def _cause(gap: Gap) -> str:
    return _CAUSES.get(gap.cause, f"{gap.ticks:,} ticks were run but not recorded")


def _moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
