"""The `steadyhand` command. Every subcommand is a plugin, imported when it is called."""

import logging
import os
import sys
import time
from collections import Counter

import click

from steadyhand.runtime import registry
from steadyhand.runtime.advisors.process import ONE_THREAD
from steadyhand.runtime.problems import InputError

_REPEATS_PER_MINUTE = 20
_LONGEST_SUMMARY = 120  # click would cut each to one line


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return registry.names("command")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in registry.names("command"):
            return None
        command: click.Command = registry.find(cmd_name, "command").load()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by their docstrings: importing them all takes half a second."""
        rows = []
        for name in self.list_commands(ctx):
            offer = registry.find(name, "command")
            text = offer.docstring()
            command = click.Command(name, help=text) if text else offer.load()
            rows.append((name, command.get_short_help_str(_LONGEST_SUMMARY)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)


class Throttle(logging.Filter):
    """Keeps a fault that flaps at the loop's rate from flooding the terminal."""

    def __init__(self) -> None:
        self._minute = 0
        self._counts: Counter[str] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._counts = minute, Counter()
        kind = record.getMessage()[:24]
        self._counts[kind] += 1
        if self._counts[kind] == _REPEATS_PER_MINUTE:
            record.msg = f"{record.msg} (More like this are left out for a minute.)"
        return self._counts[kind] <= _REPEATS_PER_MINUTE


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="steadyhand")
def steadyhand() -> None:
    """Run a learned controller on real equipment without trusting it."""


def main() -> None:
    # After any large product, BLAS's threads spin for a tenth of a second, and cost a loop ticks.
    os.environ.update(ONE_THREAD | dict(os.environ))
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    handler.addFilter(Throttle())
    logging.getLogger("steadyhand").addHandler(handler)
    try:
        steadyhand()
    except InputError as error:
        click.echo(str(error), err=True)
        sys.exit(2)
    except OSError as error:
        click.echo(f"steadyhand: {error}", err=True)
        sys.exit(1)
