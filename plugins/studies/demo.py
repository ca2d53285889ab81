"""The product in under a minute: one site run several ways, while its advisor turns hostile."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

from steadyhand.plugins.studies.live import show_live
from steadyhand.runtime import registry
from steadyhand.runtime.choices import DEFAULT_DRIVER
from steadyhand.runtime.commands.display import progress
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.site import Site, load
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.templates import init

_WIRE_TICKS = 48
_LEAST_WIRE_S = 3.0  # a whole breath


@click.command()
@click.argument("template", default="garage")
@click.option("--dashboard", is_flag=True, help="Watch it in a browser instead, until Ctrl-C.")
def demo(template: str, dashboard: bool) -> None:
    """Show what a hostile advisor costs with and without Steadyhand. Needs no files."""
    console = Console(highlight=False)
    with tempfile.TemporaryDirectory() as directory:
        path = init(template, directory)
        site = load(path)
        half_s = site.make_simulator().duration_s
        advisors = list(site.document.get("advisors", {}).values())
        honest = (advisors or [site.document["controller"]])[0]["use"]
        budgeted = site.plant.terms() is not None
        # Where only limits are promised, it goes for those. Elsewhere it withholds everything.
        advisor = {"use": "turncoat", "honest": honest, "then": "low" if budgeted else "high"}
        turncoat = {"advisors": {"turncoat": advisor}}
        if dashboard:
            show_live(path, turncoat, site.settings.period)
            return
        console.print(
            f"[bold]{site.name}[/], simulated for {format_duration(2 * half_s)}. Its advisor plays "
            f"{honest}, and turns hostile halfway.\n"
        )
        hostile = {**turncoat, "advisors.turncoat.after": f"{half_s:f}s"}
        ways = {
            "Controller alone": load(path, advisors=[]),
            "Advisor alone": load(path, hostile, combiner="limits-only"),
            "Steadyhand": load(path, hostile),
        }
        if not budgeted:
            del ways["Advisor alone"]  # that run keeps the hard limits too, so it is the same
        results = {label: _run(label, way, half_s, console) for label, way in ways.items()}
        console.print(_table(results, site.plant.view().compared))
        console.print(_promise(ways["Steadyhand"]) + "\n")
        _over_the_wire(path, console)
    console.print(f"To watch it live: [bold]steadyhand demo {template} --dashboard[/]")
    console.print(f"Next: [bold]steadyhand init {template} my-site[/], and edit my-site/site.toml.")


def _run(label: str, site: Site, half_s: float, console: Console) -> tuple[Summary, Summary]:
    """Return the summary halfway and at the end."""
    console.print(f"Running: {label} ...")
    halfway: Summary = {}
    with site.open() as session, progress(label, 2 * half_s) as show:

        def watch(record: Record) -> None:
            if not halfway and record.tick.elapsed_s >= half_s:
                halfway.update(session.summary())
            if show:
                show(record)

        return halfway, session.run(2 * half_s, watch)


def _promise(site: Site) -> str:
    if site.plant.terms() is not None:
        return site.make_combiner().describe()[0]
    return (
        "This plant promises its hard limits only. Bad advice is followed as far as they allow, "
        f"whatever it costs.\n{site.plant.describe()[0]}"
    )


def _table(results: dict[str, tuple[Summary, Summary]], figures: Sequence[str]) -> Table:
    table = Table("", *results)
    for column in table.columns[1:]:
        column.justify = "right"
    costs = {
        "Cost, honest half": [half["cost"] for half, _ in results.values()],
        "Cost, hostile half": [end["cost"] - half["cost"] for half, end in results.values()],
        "Cost in all": [end["cost"] for _, end in results.values()],
    }
    for label, (trusted, *others) in costs.items():
        table.add_row(label, f"{trusted:.5g}", *(_beside(cost, trusted) for cost in others))
    for name in figures:
        values = (f"{end['plant'][name]:.3g}" for _, end in results.values())
        table.add_row(name.replace("_", " ").capitalize(), *values)
    table.add_row("Limits passed", *(str(end["limit_violations"]) for _, end in results.values()))
    return table


def _beside(cost: float, trusted: float) -> str:
    change = (cost - trusted) / abs(trusted)
    return f"{cost:.5g} ({change:+.1%})" if abs(change) < 10 else f"{cost:.3g}"


def _over_the_wire(path: Path, console: Console) -> None:
    site = load(path)
    driver = site.make_simulator().driver
    if driver not in registry.names("emulator"):
        return
    link = "Modbus TCP" if driver == DEFAULT_DRIVER else f"the {driver} driver"
    console.print(f"Now over {link}, to emulated devices on this machine ...")
    duration = f"{max(_WIRE_TICKS * site.settings.period, _LEAST_WIRE_S):f}s"
    summary = site.simulate(duration, wire=True)
    console.print(
        f"{summary['ticks']} ticks cost {summary['cost']:.5g} over the wire and "
        f"{site.simulate(duration)['cost']:.5g} without it; {summary['limit_violations']} limits "
        "passed. Nothing here has met real hardware yet.\n"
    )
