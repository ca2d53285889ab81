"""What recording and restarting cost: `python -m benchmarks.recording [PART ...]`.

The parts are `tick`, `checkpoint`, `reload`, `start` and `memory`. The last takes some minutes.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import steadyhand
from benchmarks.processes import Running, free_port
from steadyhand.runtime.recording.reader import Recording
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


def show(sizes):
    return ", ".join(f"{name} {size:.1f} MB" for name, size in sizes.items())


def tick(folder):
    """The loop's own processor time for a tick, on the wall clock, with and without recording."""
    linear = steadyhand.load(steadyhand.init("linear", folder / "linear"), advisors=["lqr"])
    garage = steadyhand.load(write_garage(folder))
    for name, site, ticks in (("linear, 1 kHz", linear, 8000), ("54 chargers, 10 Hz", garage, 80)):
        for record in (False, folder / f"{ticks}.db"):
            with site.open(real_time=True, record=record) as session:
                costs_us = []
                for _ in range(ticks):
                    woke_ns = session.step().tick.woke_ns
                    costs_us.append((time.monotonic_ns() - woke_ns) / 1000)
            summary, costs_us = session.summary(), costs_us[ticks // 4 :]
            line = (
                f"{name}, {'recording' if record else 'not recording'}: wake-up to sleep "
                f"{statistics.median(costs_us):.0f} us (median), {summary['overruns']} overruns"
            )
            if record:
                line += f", {summary['dropped']['recording']} dropped"
                line += f", {record.stat().st_size / ticks:.0f} bytes a tick"
            print(line)


def checkpoint(folder):
    """The largest state that a garage can have: its shadow holds a thousand spans."""
    overrides = {
        "site.period": "5min",
        "advisors": {"miser": {"use": "turncoat"}},
        "combiner": {"guard": False, "probation": False, "stake": 1e9},
    }
    with steadyhand.load(write_garage(folder), overrides).open() as session:
        for _ in range(1100):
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
    spans = len(state["combiner"]["active"]["budget"]["account"]["spans"])
    print(
        f"checkpoint of {spans} spans, {size / 1e6:.0f} MB: a snapshot of "
        f"{statistics.median(saves_us):.0f} us after one tick, then {len(pieces_us)} pieces of "
        f"{statistics.median(pieces_us):.0f} us in the slack of later ones"
    )


def reload(folder):
    linear = steadyhand.load(steadyhand.init("linear", folder / "linear"), advisors=["lqr"])
    garage = steadyhand.load(write_garage(folder))
    for name, site in (("linear, 1 kHz", linear), ("54 chargers, 10 Hz", garage)):
        with site.open(real_time=True, record=folder / f"{site.plant.action.low.size}.db") as loop:
            while not loop.step().advice:
                pass
            before, began = loop.summary()["overruns"], time.monotonic()
            for _ in range(5):
                old = loop.site
                loop.reload()
                while loop.site is old:
                    loop.step()
            loop.step()
            overruns, each_s = loop.summary()["overruns"] - before, (time.monotonic() - began) / 5
        print(f"{name}: five reloads of {each_s:.2f} s each, with {overruns} overruns (target: 0)")


def start(folder):
    """From launching the command to the first tick's command, on 54 chargers over Modbus."""
    (served := folder / "served").mkdir()
    site = write_garage(folder, devices=True)
    with Running(served, "serve", site):
        time.sleep(3)
        for name, stay_s in (("first start", 55), ("after kill -9", 3)):
            began = time.monotonic()
            with Running(folder, "run", site, "--record", "run.db") as running:
                running.logged("Mode ")
                print(f"{name}: first command after {time.monotonic() - began:.2f} s (target: 2 s)")
                time.sleep(stay_s)
                print(
                    f"  {show(resident_mb(running.process.pid))} (target: 200 MB for the first two)"
                )
    with Recording(folder / "run.db") as recording:
        first = recording.runs[0]
        played = sum(1 for _ in recording.frames(first, recording.checkpoints(first)[-1].serial))
    print(f"  the restart played {played} ticks on top of its checkpoint")


def memory(folder, pause=lambda: None):
    """Each under an advisor and the budget, recording up to a cap of 10 MB."""
    for plant in ("linear", "garage"):
        memory_of(plant, folder, pause)


def memory_of(plant, folder, pause, ticks=1_000_000):
    if plant == "linear":
        path = steadyhand.init("linear", folder / "linear")
        overrides = {"advisors": {"lqr": {"use": "lqr", "every": 100}}}
    else:
        path = write_garage(folder, 6)
        overrides = {"site.period": "5s", "simulator": {}, "advisors.planner.every": 60}
    site = steadyhand.load(path, overrides | {"recording.max_mb": 10})
    with site.open(record=folder / f"{plant}.db") as session:
        for done in range(1, ticks + 1):
            session.step()
            if done % 10_000 == 0:
                pause()
            if done % (ticks // 10) == 0:
                disk_mb = sum(file.stat().st_size for file in folder.glob(f"{plant}.db*")) / 1e6
                print(f"{plant}, {done:,} ticks: {show(resident_mb('self') | {'disk': disk_mb})}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tick", "checkpoint", "reload", "start", "memory"]:
        with tempfile.TemporaryDirectory() as name:
            globals()[part](Path(name))
