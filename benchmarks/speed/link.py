"""The `link` template, simulated for 100,000 slots of 1 ms, start-up included."""

import steadyhand
from benchmarks.figures import Figure, timed
from benchmarks.links import TEMPLATE


def measure(quick):
    slots = 100 if quick else 100_000
    for what, advisors in (("OLLA alone", []), ("advised by BayesLA", None)):
        seconds = timed(steadyhand.load(TEMPLATE, advisors=advisors).simulate, f"{slots}ms")
        yield Figure(f"Radio link, {what}", slots / seconds, "slots/s", at_least=1000)
