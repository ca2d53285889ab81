"""The `probe` command."""

import json
import math
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import click

from steadyhand.hal.probe.examine import Report
from steadyhand.hal.probe.survey import Probed, probe_devices, probe_site
from steadyhand.hal.profiles.driver import ProfileSettings
from steadyhand.hal.sunspec.settings import SunSpecSettings
from steadyhand.runtime.commands.options import json_option
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.settings import parse_duration, validate
from steadyhand.runtime.site import load
from steadyhand.runtime.sitefile import parse_assignment

_OPTION_OF = {"at": "ADDRESS", "profile": "--profile", "unit": "--unit", "timeout": "--timeout"}


@click.command()
@click.argument("target", metavar="ADDRESS|SITE")
@click.option("--profile", metavar="NAME|FILE.toml", help="The model at ADDRESS. Default: SunSpec.")
@click.option("--unit", type=int, help="Its unit id. Default: the model's usual one.")
@click.option("--timeout", metavar="DURATION", help="How long a reply may take. Default: 1s.")
@click.option(
    "--period", type=parse_duration, metavar="DURATION", help="To judge its watchdog against."
)
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Override a setting of SITE."
)
@json_option
def probe(
    target: str, period: float | None, assignments: tuple[str, ...], as_json: bool, **device: object
) -> None:
    """Read a device, or all of a site's, and say what is wrong. Nothing is written.

    ADDRESS is tcp://HOST:502, rtu+tcp://HOST:PORT or rtu:///dev/ttyUSB0?baud=9600&parity=E.
    The exit status is 1 if anything needs mending.
    """
    given = {key: value for key, value in device.items() if value is not None}
    if "://" in target or "profile" in given:
        reports = probe_devices({target: _settings({"at": target, **given})}, period)
    elif given or period:
        raise click.UsageError("SITE gives each device's settings itself. Change them with --set.")
    else:
        reports = probe_site(load(target, dict(map(parse_assignment, assignments))))
    if as_json:
        click.echo(json.dumps({"devices": {n: _plain(r) for n, r in reports.items()}}, indent=2))
    else:
        _show(reports)
    sys.exit(any(report.findings for report in reports.values()) * 1)


def _settings(table: Mapping[str, object]) -> Probed:
    try:
        if "profile" in table:
            return validate(ProfileSettings, table, Path())
        settings = validate(SunSpecSettings, table, Path())
        require("sunspec", "sunspec2")
        return settings
    except InputError as error:
        renamed = (replace(p, place=_OPTION_OF.get(p.place, p.place)) for p in error.problems)
        raise InputError(*renamed) from None


def _plain(report: Report) -> dict[str, object]:
    values = {name: None if math.isnan(v) else v for name, v in report.values.items()}
    return asdict(report) | {"values": values}


def _show(reports: Mapping[str, Report]) -> None:
    for name, report in reports.items():
        where = f" at {report.at}, unit {report.unit}" if report.at else ""
        trip = f", round trip {report.round_trip_ms:.1f} ms" if report.round_trip_ms else ""
        click.echo(f"{'' if '://' in name else f'{name}: '}{report.model}{where}{trip}")
        for point, value in report.values.items():
            click.echo(f"  {point:<18} {'missing' if math.isnan(value) else f'{value:.10g}'}")
        for note in report.notes:
            click.echo(f"  Note: {note}")
        for finding in report.findings:
            click.echo(f"  PROBLEM: {finding}")
    if not (troubled := sum(bool(report.findings) for report in reports.values())):
        click.echo("No problem found. Nothing was written.")
    else:
        click.echo(f"{troubled} of {len(reports)} with a problem. Nothing was written.")
