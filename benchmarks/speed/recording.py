"""The garage has 54 chargers and the planner, at 10 Hz; `linear` runs at 1 kHz. A tick is timed
from wake-up to sleep, as a median. The first command is timed from launching `steadyhand run`
against emulated Modbus chargers. The restart follows a `kill -9` just before a checkpoint is due,
when there is most to play again. The checkpoint is of a shadow with 1,000 spans, a garage's most.
"""

import statistics
import time
from pathlib import Path

import steadyhand
from benchmarks.figures import Figure
from benchmarks.processes import Running, free_port
from steadyhand.runtime.state import encode

GARAGE = """
site.period = "100ms"
controller.use = "fair-share"
advisors.planner.use = "garage-planner"
simulator.parked = {count}
[plant]
use = "garage"
line_to_neutral_v = 230
price = 0.25
unmet_penalty_per_kwh = 0.6
circuits.main.limit_a = {limit_a}
[plant.chargers]
"""
BAY = 'b{n} = {{ circuit = "main", lines = "L{line}", max_current_a = 32, fallback_a = 0 }}\n'
DEVICE = 'b{n} = {{ profile = "alfen-eve", at = "tcp://127.0.0.1:{port}", unit = 1 }}\n'


def write_garage(folder, count=54, devices=False):
    text = GARAGE.format(count=count, limit_a=5 * count)
    text += "".join(BAY.format(n=n, line=n % 3 + 1) for n in range(count))
    if devices:
        ports = set()
        while len(ports) < count:
            ports.add(free_port())
        text += "[devices]\n" + "".join(DEVICE.format(n=n, port=p) for n, p in enumerate(ports))
    (folder / "site.toml").write_text(text)
    return folder / "site.toml"


def resident_mb(pid):
    """Return the resident memory of a loop and of its children, by what each runs."""

    def megabytes(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6

    sizes = {"loop": megabytes(pid)}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            is_sink = "sinks" in Path(f"/proc/{child}/cmdline").read_text()
            sizes["recorder" if is_sink else "advisor"] = megabytes(child)
    return sizes


def sites(folder):
    linear = steadyhand.load(steadyhand.init("linear", folder / "linear"), advisors=["lqr"])
    return {"`linear`": linear, "the garage": steadyhand.load(write_garage(folder))}


def tick_us(site, ticks, record):
    with site.open(real_time=True, record=record) as session:
        costs_us = []
        for _ in range(ticks):
            woke_ns = session.step().tick.woke_ns
            costs_us.append((time.monotonic_ns() - woke_ns) / 1000)
    return statistics.median(costs_us[ticks // 4 :])


def tick(folder, quick):
    for name, site in sites(folder).items():
        ticks = round((1 if quick else 6) / site.settings.period)
        record = folder / f"{ticks}.db"
        bare, kept = tick_us(site, ticks, False), tick_us(site, ticks, record)
        yield Figure(f"A recorded tick of {name}", kept, "µs", ("unrecorded", bare), kept / bare)
        yield Figure("Its room on disk", record.stat().st_size / ticks, "bytes")


def checkpoint(folder, quick):
    overrides = {
        "site.period": "5min",
        "advisors": {"miser": {"use": "turncoat"}},
        "combiner": {"guard": False, "probation": False, "stake": 1e9},
    }
    with steadyhand.load(write_garage(folder), overrides).open() as session:
        for _ in range(50 if quick else 1100):
            session.step()
        saves_us = []
        for _ in range(5):
            began = time.perf_counter()
            state = session._cycle.save()
            saves_us.append((time.perf_counter() - began) * 1e6)
    pieces, pieces_us, size = encode(state), [], 0
    while True:
        began = time.perf_counter()
        if not (piece := next(pieces, None)):
            break
        pieces_us.append((time.perf_counter() - began) * 1e6)
        size += len(piece[0]) + len(piece[1])
    yield Figure(f"Snapshot of {size / 1e6:.0f} MB of state", statistics.median(saves_us), "µs")
    yield Figure("Each of its pieces, in slack time", statistics.median(pieces_us), "µs")


def reload(folder, quick):
    plain = sites(folder)
    fifo = steadyhand.load(plain["`linear`"].path, {"realtime.priority": 50}, advisors=["lqr"])
    for number, (name, site) in enumerate((plain | {"`linear` under FIFO": fifo}).items()):
        with site.open(real_time=True, record=folder / f"reload-{number}.db") as loop:
            while not loop.step().advice:
                pass
            before = loop.summary()["overruns"]
            for _ in range(1 if quick else 5):
                old = loop.site
                loop.reload()
                while loop.site is old:
                    loop.step()
            loop.step()
            overruns = loop.summary()["overruns"] - before
        yield Figure(f"Slots skipped in five reloads of {name}", overruns, at_most=0)


def start(folder, quick):
    (served := folder / "served").mkdir()
    site = write_garage(folder, devices=True)
    with Running(served, "serve", site):
        time.sleep(3)
        for what, stay_s in ("First command", 3 if quick else 55), ("The same after a kill", 3):
            began = time.monotonic()
            with Running(folder, "run", site, "--record", "run.db") as running:
                running.logged("Mode ")
                yield Figure(what, time.monotonic() - began, "s", at_most=2)
                time.sleep(stay_s)
                sizes = resident_mb(running.process.pid)
    yield Figure("Memory of loop and advisor", sizes["loop"] + sizes["advisor"], "MB", at_most=200)
    yield Figure("Memory of the recorder", sizes["recorder"], "MB")


def measure(quick):
    for part in tick, checkpoint, reload, start:
        (folder := Path(part.__name__).resolve()).mkdir()
        yield from part(folder, quick)
