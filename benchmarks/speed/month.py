"""Thirty days of `linear` at 1 Hz under its controller, 2.6 million ticks, beside three days.
Processor time is summed over a command's processes, and memory is the peak of the largest.
"""

import steadyhand
from benchmarks.usage import growth, of_command

COMMANDS = {
    "`sim` of a month at 1 Hz, recorded": (
        "sim . --advisor none --set site.period=1s --for {0} --record {0}.db"
    ),
    "`report` of that": "report {0}.db",
    "`export` of that": "export {0}.db {0}.csv",
    "`replay` of that": "replay {0}.db",
}


def measure(quick):
    steadyhand.init("linear", ".")
    spans = ("1h", "10h") if quick else ("3d", "30d")
    for what, line in COMMANDS.items():
        yield from growth(what, *(of_command(*line.format(span).split()) for span in spans))
