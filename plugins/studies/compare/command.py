"""The `compare` command, and how any command shows a study."""

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from steadyhand.plugins.studies.compare import study as studies
from steadyhand.plugins.studies.compare.design import POLICY_TABLES
from steadyhand.plugins.studies.compare.tables import LEGEND, run_rows
from steadyhand.runtime.commands.display import counter, print_json
from steadyhand.runtime.commands.options import json_option
from steadyhand.runtime.site import load
from steadyhand.runtime.sitefile import parse_assignment

PERIOD = "START/DURATION,KEY=VALUE"
seeds_option = click.option(
    "--seeds",
    type=click.IntRange(1, 10_000),
    default=studies.DEFAULT_SEEDS,
    show_default=True,
    help="How many seeds to run each contender on.",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 1024), help="Runs at once. Default: one for each core."
)


@click.command()
@click.argument("path", metavar="SITE", type=click.Path(path_type=Path))
@click.option("--controller", "controllers", multiple=True, help="The first is the baseline.")
@click.option("--advisor", "advisors", multiple=True, help="A name or file; a+b seats two.")
@click.option("--combiner", "combiners", multiple=True, help="A name or file; a+b is a chain.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=V1,V2", help="Values to try.")
@click.option("--period", "periods", multiple=True, metavar=PERIOD, help="As in 2019-08-03/28d.")
@click.option("--for", "duration", metavar="DURATION", help="For periods that give no length.")
@click.option("--seed", type=click.IntRange(min=0), help="The first seed. Default: the site's.")
@seeds_option
@click.option("--hindsight/--no-hindsight", default=True, help="Add the optimum, where known.")
@click.option(
    "-o", "--output", metavar="DIR", default="study", show_default=True, help="For files."
)
@jobs_option
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, in place of local cores.")
@json_option
def compare(
    path: Path, assignments: Sequence[str], seed: int | None, as_json: bool, **choices: Any
) -> None:
    """Simulate controllers, advisors and combiners on the same disturbances.

    Every choice may repeat, and each combination is run. To resume an interrupted study, give the
    same command again.
    """
    grid: dict[str, list[Any]] = {}
    for key, values in map(_values, assignments):
        grid[key] = grid.get(key, []) + [v for v in values if v not in grid.get(key, [])]
    first = {key: values[0] for key, values in grid.items() if not key.startswith(POLICY_TABLES)}
    site = load(path, first, seed=seed)
    try:
        with counter(site.name) as watch:
            study = studies.compare(site, grid=grid, watch=watch, **choices)
    except KeyboardInterrupt:
        sys.exit("Interrupted. Finished runs are kept: give the same command to resume.")
    reused = f" {study.reused} of {len(study.runs)} runs were already there." * bool(study.reused)
    wrote = f"Wrote study.html, summary.csv and runs.csv in {choices['output']}.{reused}"
    show(study, wrote, {"output": choices["output"]}, as_json=as_json)


def show(study: studies.Study, closing: str, facts: dict[str, Any], *, as_json: bool) -> None:
    """Print the table and the remarks. Exit with 1 after a failed run, or 2 if input caused all."""
    if as_json:
        rows = {"standings": [asdict(s) for s in study.standings], "runs": [*run_rows(study.runs)]}
        print_json(facts | {"reused": study.reused} | rows)
    else:
        click.echo(f"{study}\n\n{textwrap.fill(LEGEND, 100)}\n{closing}")
    for remark in study.remarks():
        click.echo(remark, err=True)
    if study.failures:
        sys.exit(2 if all(failure.bad_input for failure in study.failures) else 1)


def _values(assignment: str) -> tuple[str, list[Any]]:
    """`1,2` is two values and `[1,2]` is one. Words need no quotes."""
    key, _ = parse_assignment(assignment)
    text = assignment.partition("=")[2]
    values = parse_assignment(f"{key}=[{text}]")[1]
    if isinstance(values, list) and values:
        return key, values
    return key, [parse_assignment(f"{key}={piece}")[1] for piece in text.split(",")]
