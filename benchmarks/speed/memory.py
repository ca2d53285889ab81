"""A million simulated ticks of `linear`, and of a garage of six chargers, each under an advisor and
the budget, and recording up to a cap of 10 MB. Resident memory is summed over the loop, the advisor
and the recorder. It counts as flat if it grows by under 5% after the first tenth.
"""

from pathlib import Path

import steadyhand
from benchmarks.figures import Figure
from benchmarks.speed.recording import resident_mb, write_garage


def growth(name, path, overrides, ticks):
    site, sizes_mb = steadyhand.load(path, overrides | {"recording.max_mb": 10}), []
    with site.open(record=Path(f"{name}.db")) as session:
        for _ in range(10):
            for _ in range(ticks // 10):
                session.step()
            sizes_mb.append(sum(resident_mb("self").values()))
    first, last = sizes_mb[0], sizes_mb[-1]
    what, beside = f"Memory of `{name}` after {ticks:,} ticks", ("after a tenth", first)
    yield Figure(what, last, "MB", beside, last / first, at_most=1.05)
    disk_mb = sum(file.stat().st_size for file in Path().glob(f"{name}.db*")) / 1e6
    yield Figure("Its recording", disk_mb, "MB")


def measure(quick):
    ticks = 2000 if quick else 1_000_000
    overrides = {"advisors": {"lqr": {"use": "lqr", "every": 100}}}
    yield from growth("linear", steadyhand.init("linear", "linear"), overrides, ticks)
    overrides = {"site.period": "5s", "simulator": {}, "advisors.planner.every": 60}
    yield from growth("garage", write_garage(Path(), 6), overrides, ticks)
