"""Every command that runs a site, on every template that it applies to. Through the Python API each
does a short job and one ten times as long: 200 and 2,000 ticks for `sim` and what reads its
recording, 40 and 400 for `--wire` and for each run of a study, and 0.3 and 3 s for `run`. The short
job also goes through the command line. Studies have two seeds, trials or rounds. Each row gives the
template that did worst. Processor time is summed over processes, and memory is the largest one's
peak. `python -m benchmarks.speed.sweep [TEMPLATE ...] [COMMAND ...]` prints every measurement.
"""

import logging
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import steadyhand
from benchmarks.figures import Figure
from benchmarks.usage import LINEAR, RefusedError, of_call, of_command
from steadyhand.plugins.studies.compare import compare
from steadyhand.plugins.studies.identify import identify
from steadyhand.plugins.studies.report import report
from steadyhand.plugins.studies.stress import stress
from steadyhand.plugins.studies.train import train
from steadyhand.runtime import registry

SEED = 77


def site():
    return steadyhand.load("site.toml", seed=SEED)


def export(span):
    with Path("out.csv").open("w") as file:
        steadyhand.export(f"{span}.db", file)


_SITE = f"site.toml --seed {SEED} --for {{0}}"
JOBS = {
    "sim": (200, f"sim {_SITE} --record cli.db", lambda t: site().simulate(t, record=f"{t}.db")),
    "replay": (200, "replay {0}.db", lambda t: steadyhand.replay(f"{t}.db")),
    "report": (200, "report {0}.db", lambda t: report(f"{t}.db")),
    "export": (200, "export {0}.db cli.csv", export),
    "wire": (40, f"sim {_SITE} --wire", lambda t: site().simulate(t, wire=True)),
    "run": (None, f"run {_SITE} --record run.db", lambda t: site().run(t, record=f"run{t}.db")),
    "compare": (40, f"compare {_SITE} --seeds 2", lambda t: compare(site(), duration=t, seeds=2)),
    "stress": (40, f"stress {_SITE} --trials 2", lambda t: stress(site(), t, trials=2)),
    "identify": (200, f"identify {_SITE}", lambda t: identify(site(), duration=t)),
    "train": (
        40,
        f"train {_SITE} --rounds 2 --seeds 2 --force",
        lambda t: train(site(), duration=t, rounds=2, seeds=2, force=True),
    ),
}
"""For each command: the ticks of its short job, its command line, and its call."""


def usages(templates, commands):
    """Yield the usage of each command line, short call and long call."""
    for template in templates:
        with TemporaryDirectory() as folder, chdir(folder):
            steadyhand.init(template, ".")
            period_s = site().settings.period
            for command in commands:
                ticks, line, call = JOBS[command]
                short, long = (f"{n * (ticks * period_s if ticks else 0.3):f}s" for n in (1, 10))
                with suppress(RefusedError):
                    called = of_call(call, short), of_call(call, long)
                    yield template, command, of_command(*line.format(short).split()), *called


def measure(quick):
    return worst(list(usages(["linear"] if quick else registry.names("template"), JOBS)))


def worst(found):
    for command in JOBS:
        if not (rows := [(row[0], *row[2:]) for row in found if row[1] == command]):
            continue
        name, typed, short, _ = max(rows, key=lambda row: row[1].cpu_s)
        what = f"`{command.replace('wire', 'sim --wire')}`, slowest of {len(rows)}: `{name}`"
        yield Figure(what, typed.cpu_s, "CPU s", ("as a call", short.cpu_s))
        for kind, unit, size in (
            ("time", "CPU s", lambda usage: usage.cpu_s),
            ("memory", "MB", lambda usage: usage.peak_mb),
        ):
            ratio, name, short, long = max(
                (size(long) / size(short), name, size(short), size(long))
                for name, _, short, long in rows
            )
            what = f"Its {kind} for ten times the job: `{name}`"
            yield Figure(what, long, unit, ("a tenth of it", short), ratio, at_most=LINEAR)


def main(words):
    logging.disable(logging.WARNING)
    choices = [
        [n for n in names if n in words] or names for names in (registry.names("template"), JOBS)
    ]
    print(f"{'':24}{'command line':>16}{'call':>16}{'ten times that':>16}")
    for template, command, *each in usages(*choices):
        cells = "".join(f"{usage.cpu_s:7.2f} s{usage.peak_mb:4.0f} MB" for usage in each)
        print(f"{template:15}{command:9}{cells}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
