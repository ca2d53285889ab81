"""The `train` command."""

import shlex
from collections.abc import Sequence
from typing import Any

import click

from steadyhand.plugins.studies.compare.command import PERIOD, jobs_option, seeds_option, show
from steadyhand.plugins.studies.train import training
from steadyhand.runtime.commands.display import counter
from steadyhand.runtime.commands.options import json_option, with_site
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.site import Site


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.partition("=")
    try:
        low, high = map(float, ends.split(":"))
        if low < high:
            return name.strip(), (low, high)
    except ValueError:
        pass
    raise ValueError(f"found {text!r}. Give a setting and its range, as in kp=0.01:1.")


@click.command()
@with_site
@click.option("--method", type=click.Choice(list(training.METHODS)), help="Default: what suits.")
@click.option("-o", "--output", metavar="FILE", help="Default: named for the method.")
@click.option("--force", is_flag=True, help="Replace that file if it is there.")
@click.option("--train-on", multiple=True, metavar=PERIOD, help="As in 2019-05-01/60d. May repeat.")
@click.option("--test-on", multiple=True, metavar=PERIOD, help="For the report. May repeat.")
@click.option("--for", "duration", metavar="DURATION", help="Time to divide between those two.")
@click.option("--recording", "recordings", multiple=True, metavar="FILE", help="For fitted-q.")
@click.option("--tune", multiple=True, type=_range, metavar="NAME=LOW:HIGH", help="For bayes.")
@click.option("--rounds", type=click.IntRange(1, 100_000), help="How long to train.")
@seeds_option
@jobs_option
@json_option
def train(
    site: Site, tune: Sequence[tuple[str, tuple[float, float]]], as_json: bool, **choices: Any
) -> None:
    """Train an advisor for SITE, and report it on periods that it has not seen."""
    with counter(site.name) as watch:
        trained = training.train(site, ranges=dict(tune), watch=watch, **choices)
    spans = [
        " from ".join(
            filter(None, [format_duration(p.duration_s) if p.duration_s else "", p.label])
        )
        for p in trained.periods
    ]
    source = ", ".join(filter(None, spans) if spans else choices["recordings"]) or "other seeds"
    command = shlex.join(["steadyhand", "sim", str(site.path), "--advisor", str(trained.path)])
    closing = f"Wrote {trained.path}, by {trained.method} on {source}. Try: {command}"
    facts = {"output": str(trained.path), "method": trained.method}
    show(trained.report, closing, facts, as_json=as_json)
