"""The arguments that commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from steadyhand.runtime.settings import parse_duration
from steadyhand.runtime.site import Site, load
from steadyhand.runtime.sitefile import parse_assignment, section_for

Command = Callable[..., None]


def with_site(command: Command) -> Command:
    """Add SITE and the options that change it; the command gets the loaded site first."""

    @click.argument("site", type=click.Path(path_type=Path))
    @click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override one setting: a dotted key and a TOML value. May repeat.",
    )
    @click.option("--controller", metavar="NAME|FILE.py:Class", help="The trusted controller.")
    @click.option("--combiner", metavar="NAME", help="How advice is used.")
    @click.option(
        "--advisor",
        "advisors",
        multiple=True,
        metavar="NAME|FILE.py:Class|MODEL.onnx|none",
        help="Replaces the site's advisors. May repeat.",
    )
    @click.option("--seed", type=click.IntRange(min=0), help="A seed gives one simulated result.")
    @wraps(command)
    def load_then_call(
        site: Path,
        assignments: tuple[str, ...],
        controller: str | None,
        combiner: str | None,
        advisors: tuple[str, ...],
        seed: int | None,
        **own: Any,
    ) -> None:
        overrides = dict(map(parse_assignment, assignments))
        loaded = load(
            site,
            overrides,
            controller=controller,
            combiner=combiner,
            advisors=advisors or None,
            seed=seed,
        )
        command(loaded, **own)

    return load_then_call


def with_sinks(command: Command) -> Command:
    """Add `--sink` and `--dashboard`, below `with_site`."""

    @click.option(
        "--sink",
        "sinks",
        multiple=True,
        metavar="NAME|FILE.py:Class",
        help="Add a sink to the site's, with its default settings. May repeat.",
    )
    @click.option("--dashboard", is_flag=True, help="Serve the live page, as `--sink dashboard`.")
    @wraps(command)
    def add_then_call(site: Site, sinks: tuple[str, ...], dashboard: bool, **own: Any) -> None:
        for name in sinks + ("dashboard",) * dashboard:
            site.add_sink(name.rpartition(":")[2], section_for(name))
        command(site, **own)

    return add_then_call


def _positive_duration(text: str) -> float:
    if seconds := parse_duration(text):
        return seconds
    raise ValueError("give a time longer than zero.")


def _record_to(text: str) -> Path | bool:
    return False if text == "none" else Path(text)


duration_option = click.option(
    "--for",
    "duration_s",
    type=_positive_duration,
    metavar="DURATION",
    help="How long to run, such as 30s or 7d.",
)
record_option = click.option(
    "--record",
    type=_record_to,
    metavar="PATH|none",
    help="The recording to append to. `run` has one in the state directory by default.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
