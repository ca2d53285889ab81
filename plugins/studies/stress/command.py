"""The `stress` command."""

import sys
import textwrap
from collections.abc import Iterator
from dataclasses import asdict

import click

from steadyhand.plugins.studies.stress import search
from steadyhand.runtime.commands.display import counter, print_json
from steadyhand.runtime.commands.options import json_option, with_site
from steadyhand.runtime.site import Site

_CAVEAT = "This is no certificate: it shows the worst that was found, and worse may exist."


@click.command()
@with_site
@click.option("--for", "duration", metavar="DURATION", help="The length of each trial.")
@click.option(
    "--trials",
    type=click.IntRange(1, 100_000),
    default=search.USUAL_TRIALS,
    show_default=True,
    help="How many hostile advisors to try.",
)
@click.option(
    "--bound",
    type=click.FloatRange(1e-9, 1e9),
    default=1.0,
    show_default=True,
    help="The greatest length of a linear plant's disturbance.",
)
@json_option
def stress(site: Site, duration: str | None, trials: int, bound: float, as_json: bool) -> None:
    """Search, in simulation, for the disturbance and the advice that hurt SITE most.

    Exits with 1 if a limit or the budget was broken. Finding nothing is no certificate.
    """
    with counter(site.name) as watch:
        findings = search.stress(site, duration, trials=trials, bound=bound, watch=watch)
    broken = findings.attack.broke_promise
    if as_json:
        print_json(asdict(findings) | {"broke_promise": broken, "caveat": _CAVEAT})
    else:
        click.echo(f"{site.name}: {findings.trials} trials of {findings.ticks} ticks")
        for line in _told(findings):
            click.echo(textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  "))
    sys.exit(int(broken))


def _told(findings: search.Findings) -> Iterator[str]:
    attack = findings.attack
    if found := findings.disturbance:
        ceiling = "The controller is no fixed, stable gain, so its ceiling is not known."
        if found.ceiling:
            share = found.worst_cost / found.ceiling
            ceiling = f"That is {share:.1%} of the most possible, {found.ceiling:.4g}."
        yield (
            f"Disturbances up to {found.bound:g} long cost the controller {found.random_cost:.4g} "
            f"a tick at random, and {found.worst_cost:.4g} when chosen to hurt "
            f"({found.method}). {ceiling}"
        )
    else:
        yield "The disturbances were the simulator's own: only a plain linear plant's are searched."
    yield (
        f"The worst advice was, {attack.advice}. The run cost {attack.cost:.5g}, and "
        f"{attack.trusted_cost:.5g} with the controller alone."
    )
    if attack.stake is None:
        yield (
            f"Its worst stretch cost {attack.worst_excess:.5g} more than the controller alone. "
            "With no budget, no stake bounds that."
        )
    else:
        yield (
            f"Its worst stretch passed the allowance by {attack.worst_excess:.5g}, as measured by "
            f"{attack.measured_by}. The promise is at most {attack.stake:.5g}."
        )
    verdict = "Nothing else was judged." if attack.stake is None else "What is promised held."
    if attack.broke_promise:
        verdict = "THE PROMISE WAS BROKEN."
    yield f"Hard limits were passed {attack.limit_violations} times. {verdict}"
    yield _CAVEAT
