"""The `identify` command."""

import signal
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from steadyhand.plugins.studies.identify import fit
from steadyhand.runtime.commands.display import print_json
from steadyhand.runtime.commands.options import json_option
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.site import load
from steadyhand.runtime.sitefile import parse_assignment


@click.command()
@click.argument("path", metavar="SITE|RECORDING", type=click.Path(path_type=Path))
@click.option(
    "--state", "fields", multiple=True, metavar="FIELD", help="What to model. May repeat."
)
@click.option("--input", "inputs", multiple=True, metavar="PART", help="Default: the whole action.")
@click.option("--while", "during", metavar="FIELD", help="Use only steps in which it is not 0.")
@click.option(
    "--delay", type=click.IntRange(0, 50), default=0, help="Past inputs to add to the state."
)
@click.option("--order", type=click.IntRange(1, 50), help="States, if the fields are only outputs.")
@click.option("--for", "duration", metavar="DURATION", help="How long to excite a site.")
@click.option(
    "--amplitude", type=click.FloatRange(0, 1e12, min_open=True), help="Of the excitation."
)
@click.option("--live", is_flag=True, help="Excite the site's devices, not its simulator.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="As for `sim`.")
@click.option("--seed", type=click.IntRange(min=0), help="A seed gives one simulated result.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write the section here too.")
@json_option
def identify(
    path: Path,
    assignments: tuple[str, ...],
    seed: int | None,
    output: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Fit a linear model, and print it as a [plant] section with its error on held-out data.

    A site is excited by small random inputs, which pass through its limits and its budget.
    """
    if output and (output.exists() or not output.parent.is_dir()):
        raise InputError(
            Problem("", "is there already, or its folder is not. Give another name.", str(output))
        )
    if path.is_dir() or path.suffix.lower() == ".toml":
        for number in (signal.SIGTERM, signal.SIGHUP):  # so that devices are left safe
            signal.signal(number, signal.default_int_handler)
        model = fit.identify(
            load(path, dict(map(parse_assignment, assignments)), seed=seed), **choices
        )
    elif assignments or any(choices[name] for name in ("duration", "amplitude", "live")):
        message = "is taken for a recording, so --for, --amplitude, --live and --set do not apply."
        raise InputError(Problem("", message, str(path)))
    else:
        model = fit.identify(path, **choices)
    if as_json:
        print_json(asdict(model))
    else:
        click.echo(model.section(), nl=False)
    if output:
        output.write_text(model.section())
