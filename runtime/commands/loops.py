"""Commands that run the loop."""

import logging
import signal

import click

from steadyhand.runtime.commands.display import Commentary, print_summary, progress
from steadyhand.runtime.commands.options import (
    duration_option,
    json_option,
    record_option,
    with_sinks,
    with_site,
)
from steadyhand.runtime.session import Session
from steadyhand.runtime.site import RecordTo, Site
from steadyhand.runtime.systemd import notifying

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@with_site
@with_sinks
@duration_option
@record_option
@click.option("--wire", is_flag=True, help="Go through the drivers, to emulated devices.")
@click.option("--hindsight", is_flag=True, help="Add the least cost that foresight would allow.")
@json_option
def sim(
    site: Site,
    duration_s: float | None,
    record: RecordTo | None,
    wire: bool,
    hindsight: bool,
    as_json: bool,
) -> None:
    """Simulate SITE, as fast as it goes."""
    with _open(site, wire=wire, record=record or False) as session:
        assert session.simulator is not None
        duration_s = duration_s or session.simulator.duration_s
        with progress(site.name, duration_s) as watch:
            session.run(duration_s, watch)
    summary = session.summary()
    if hindsight:
        summary["hindsight_cost"] = site.hindsight(f"{summary['ticks'] * site.settings.period:f}s")
    print_summary(site.name, summary, as_json=as_json)


@click.command()
@with_site
@with_sinks
@duration_option
@record_option
@click.option("--observe", is_flag=True, help="Write to no device; show what would be done.")
@json_option
def run(
    site: Site, duration_s: float | None, record: RecordTo | None, observe: bool, as_json: bool
) -> None:
    """Run SITE on the wall clock: its devices or, if it lists none, its simulator.

    SIGINT and SIGTERM stop it safely. SIGHUP reloads its advisors and prices.
    """
    logger = logging.getLogger("steadyhand")
    logger.setLevel(logging.INFO)
    for handler in logger.handlers:
        handler.setLevel(logging.INFO)
    with (
        _open(site, real_time=True, observe=observe, record=record is None or record) as session,
        notifying(site.settings.period) as notify,
    ):
        session.run(duration_s, Commentary(site.plant, notify) if observe else notify)
    print_summary(site.name, session.summary(), as_json=as_json)


def _open(
    site: Site,
    *,
    record: RecordTo,
    real_time: bool = False,
    wire: bool = False,
    observe: bool = False,
) -> Session:
    """Open a session that heeds signals, even one that comes while it opens."""
    early: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: early.append(number))
    session = site.open(real_time=real_time, wire=wire, observe=observe, record=record)

    def heed(number: int, _: object = None) -> None:
        (session.reload if real_time and number == signal.SIGHUP else session.stop)()

    for number in _SIGNALS:
        signal.signal(number, heed)
    for signalled in early:
        heed(signalled)
    return session
