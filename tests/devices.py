"""Garages with devices, and stand-ins for devices that share no code with the emulation."""

import socket
import subprocess
import time
from contextlib import closing, contextmanager

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.simulators.modbus.server import Emulated
from steadyhand.simulators.testing.run import Run
from tests.conftest import COMMAND
from tests.garages import charger, garage

CHARGERS = [
    "alfen-eve",
    "keba-p30",
    "abb-terra-ac",
    "heidelberg-energy-control",
    "vestel-evc04",
    "webasto-unite",
    "phoenix-ev-eth",
    "wallbe",
]


def device(profile="alfen-eve", at=None, **more):
    return {"profile": profile, "at": at, **more}


def equipped(*devices, meter=None, fallback_a=0, chargers=None, **overrides):
    """Return a garage of ideal cars with these devices. One with no address gets its own."""
    listed = {f"bay-{n}": each for n, each in enumerate(devices, start=1)}
    if meter:
        listed["grid"] = meter
        overrides = {
            "plant__meters__grid": {"circuit": "main", "includes_chargers": True}
        } | overrides
    for number, (name, each) in enumerate(listed.items(), start=1):
        listed[name] = each | {"at": each["at"] or f"tcp://127.0.0.1:{number}"}
    defaults = {"simulator__cars": "ideal", "plant__min_on": "0", "plant__min_off": "0"}
    chargers = chargers or [charger(fallback_a=fallback_a) for _ in devices]
    return garage(chargers, devices=listed, **defaults | overrides)


def wired(*devices, **settings):
    """Run such a garage over the wire, in simulated time, for a `with` block."""
    return closing(Run(equipped(*devices, **settings), "wire"))


def emulated(run, name="bay-1"):
    return run.session.equipment.bench.devices[name]


def true_pilots(run):
    return run.simulator.cars.pilot_a.tolist()


def requests_to(run, name="bay-1"):
    """Return a list that gains (time, "read" or "write", address, count or words) per request."""
    target, log = emulated(run, name), []
    for verb in ("read", "write"):

        def logged(unit, table, address, what, verb=verb, original=getattr(target, verb)):  # noqa: B008
            log.append((target.part.loop.time(), verb, address, what))
            return original(unit, table, address, what)

        setattr(target, verb, logged)
    return log


class Literal(Emulated):
    """Holds the registers that it is given, refuses all others, and notes each write."""

    def __init__(self, part, unit, tables):
        self.part, self.units, self.fields = part, [unit], part.positions
        self.registers = {
            (table, start + offset): word
            for table, runs in tables.items()
            for start, words in runs.items()
            for offset, word in enumerate(words)
        }
        self.written = []
        self.refusals = 0

    def read(self, unit, table, address, count):
        try:
            return [self.registers[table, address + offset] for offset in range(count)]
        except KeyError:
            self.refusals += 1
            raise RefusedError(2) from None

    def write(self, unit, table, address, words):
        self.written.append((address, list(words)))
        for offset, word in enumerate(words):
            if (table, address + offset) in self.registers:
                self.registers[table, address + offset] = word


@contextmanager
def closed_port():
    """Yield a port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def free_port():
    with closed_port() as port:
        return port


def eventually(condition, patience_s=60):
    """Wait for something on the real clock. The patience is for a loaded machine."""
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def launched(*arguments):
    """Start the installed command, and kill it at the end if it still runs."""
    line = [COMMAND, *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()
