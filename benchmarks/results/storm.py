"""A seeded storm of faults on a garage of every charger, with a meter, under swinging advice.

It runs over the wire in simulated time. The simulator judges the currents at each change. A fault
that makes a load deaf to its command can pass a limit whatever the controller does, for as long
as it takes to see that and for the other cars to yield; any other excess is the controller's.

    python -m benchmarks.results.storm [TICKS] [SEED]
"""

import logging
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from steadyhand.runtime.faults import KINDS, Fault
from steadyhand.runtime.site import Site

PERIOD_S = 1.0
LIMIT_A, OTHER_A = 40, 8
DEVICES = {
    "alfen-1": {"profile": "alfen-eve", "at": "tcp://127.0.0.1:1", "unit": 1},
    "alfen-2": {"profile": "alfen-eve", "at": "tcp://127.0.0.1:1", "unit": 2},
    "keba": {"profile": "keba-p30", "at": "tcp://127.0.0.1:2"},
    "vestel": {"profile": "vestel-evc04", "at": "tcp://127.0.0.1:3"},
    "phoenix": {"profile": "phoenix-ev-eth", "at": "tcp://127.0.0.1:4"},
    "abb": {"profile": "abb-terra-ac", "at": "rtu+tcp://127.0.0.1:5"},
    "heidelberg": {"profile": "heidelberg-energy-control", "at": "rtu://line"},
    "grid": {"profile": "eastron-sdm630", "at": "rtu://other-line"},
}
"""Under `--wire` these addresses only say what shares a bus; each gets a free port."""
CHARGERS = list(DEVICES)[:-1]
ROTATIONS = ("L1-L2-L3", "L2-L3-L1", "L3-L1-L2")
YIELDING_S = 20  # to poll the slowest charger, to write to it, and for its car to follow


class Swing:
    """As the controller, it gives everything to one of three running cars, and soon to another."""

    def __init__(self, plant):
        self._high = plant.action.high

    def seed(self, rng):
        self._rng, self._running, self._action = rng, np.arange(3), self._high

    def propose(self, observation):
        if self._rng.random() < 0.02:
            self._running = self._rng.choice(self._high.size, 3, replace=False)
        if self._rng.random() < 0.15:
            self._action = np.zeros_like(self._high)
            self._action[self._running] = self._rng.permutation([6, self._rng.uniform(6, 12), 32])
        return self._action


@dataclass
class Result:
    faults: Counter = field(default_factory=Counter)
    excused: int = 0
    """Ticks with an excess within `YIELDING_S` of a deaf car's drawing more than it was told."""
    unexcused: list = field(default_factory=list)
    peak_load: float = 0.0
    delivered_kwh: float = 0.0


def site(seed=0, controller=f"{__file__}:Swing"):
    chargers = {
        name: {
            "circuit": "main",
            "lines": ROTATIONS[index % 3],
            "max_current_a": 32,
            "fallback_a": 6 * (name == "vestel"),
        }
        for index, name in enumerate(CHARGERS)
    }
    document = {
        "site": {"period": f"{PERIOD_S}s", "seed": seed},
        "controller": {"use": controller},
        "simulator": {"parked": len(chargers), "other_load_a": {"main": OTHER_A}},
        "devices": DEVICES,
        "plant": {
            "use": "garage",
            "line_to_neutral_v": 230,
            "price": 0.25,
            "unmet_penalty_per_kwh": 0.6,
            "min_on": "10s",
            "min_off": "10s",
            "circuits": {"main": {"limit_a": LIMIT_A}},
            "meters": {"grid": {"circuit": "main", "includes_chargers": True}},
            "chargers": chargers,
        },
    }
    return Site(Path("site.toml"), document)


def faults(ticks, seed, kinds):
    """One begins every 15 s on average and lasts 1 to 90 s, so that they often overlap."""
    rng, at_s = np.random.default_rng(seed), 0.0
    while (at_s := at_s + rng.exponential(15)) < ticks * PERIOD_S:
        kind = str(rng.choice(kinds))
        device = None if kind == "clock-jump" else str(rng.choice(list(DEVICES)))
        lasting_s = 90 ** rng.random()
        yield Fault(kind=kind, device=device, at=f"{at_s:f}s", lasting=f"{lasting_s:f}s")


def storm(ticks, seed=0, kinds=KINDS):
    garage, result = site(seed), Result()
    garage.faults = list(faults(ticks, seed, kinds))
    result.faults.update(fault.kind for fault in garage.faults)
    with garage.open(wire=True) as session:
        cars, breakers = session.simulator.cars, session.simulator.breakers
        parts = [session.equipment.bench.devices[name].part for name in CHARGERS]
        counted, deaf_at_s = 0, -np.inf
        for _ in range(ticks):
            record = session.step()
            deaf = np.array([bool(part.fault("ignored-command")) for part in parts])
            if (deaf & (cars.current_a > record.applied)).any():
                deaf_at_s = record.tick.elapsed_s
            if breakers.violations > counted:
                counted = breakers.violations
                if record.tick.elapsed_s - deaf_at_s <= YIELDING_S:
                    result.excused += 1
                else:
                    result.unexcused.append(record.tick.index)
        figures = session.summary()["plant"]
    result.peak_load, result.delivered_kwh = figures["peak_load"], figures["delivered_kwh"]
    return result


def main(ticks=100_000, seed=0):
    logging.disable(logging.WARNING)
    began = time.monotonic()
    result = storm(ticks, seed)
    print(f"{ticks} ticks, {result.faults.total()} faults, in {time.monotonic() - began:.0f} s")
    print(f"delivered {result.delivered_kwh:.0f} kWh; peak {result.peak_load:.3f} of the limit")
    print(f"ticks with an excess, a deaf car being the cause: {result.excused}")
    print(f"ticks with any other excess (target 0): {len(result.unexcused)} {result.unexcused[:9]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
