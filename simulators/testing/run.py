"""A running site in a test's hands."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pytest

from steadyhand.runtime.contracts import Simulator
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.faults import Fallible, Fault, JumpingClock, refuse_strangers
from steadyhand.runtime.session import Session
from steadyhand.runtime.settings import parse_duration, validate
from steadyhand.runtime.site import Site
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.wiring import wire_up
from steadyhand.simulators.testing.trace import Trace

Target = Literal["simulator", "wire", "rig"]


class Run:
    """Time passes only in `step`, `advance` and `until`, except on a rig."""

    def __init__(self, site: Site, target: Target) -> None:
        self.site = site
        self.target = target
        self.trace = Trace(site.plant)
        wiring = wire_up(site, real_time=target == "rig", wire=target == "wire", observe=False)
        self._clock = JumpingClock(wiring.clock)
        self.session = Session(site, replace(wiring, clock=self._clock))
        self._closed = False

    @property
    def elapsed_s(self) -> float:
        return self.trace[-1].tick.elapsed_s if self.trace else 0.0

    @property
    def simulator(self) -> Simulator:
        """The truth behind the devices. A test that asks for it skips on a rig."""
        return self.session.simulator or pytest.skip("the test needs the simulator; a rig has none")

    def step(self, ticks: int = 1) -> Trace:
        """Run so many ticks, and return them."""
        for _ in range(ticks):
            self.trace.append(self.session.step())
        return self.trace[len(self.trace) - ticks :]

    def advance(self, duration: str) -> Trace:
        """Run for a time, such as `"30s"`, and return those ticks."""
        first, end_s = len(self.trace), self._after(duration)
        while not self.trace or self.elapsed_s < end_s:
            self.step()
        return self.trace[first:]

    def until(self, condition: Callable[[Record], object], *, within: str) -> Record:
        """Return the first coming tick that meets a condition, or fail the test."""
        __tracebackhide__ = True
        end_s = self._after(within)
        while not condition(record := self.step()[0]):
            if self.elapsed_s >= end_s:
                pytest.fail(f"the condition was not met within {within}; alarms: {record.alarms}")
        return record

    def inject(self, kind: str, device: str | None = None, **settings: Any) -> None:
        """Begin a fault now, or `at` a time from now. It takes the settings of `[[faults]]`."""
        fault = validate(Fault, {"kind": kind, "device": device, **settings}, Path())
        refuse_strangers([fault], self.site.device_names or self.site.plant.readings.parts)
        fault = fault.model_copy(update={"at": fault.at + self.elapsed_s})
        if device is None:
            self._clock.jumps.append(fault)
        elif self.target == "simulator":
            pytest.skip(f"a fault of {device} needs its emulation: use --steadyhand-target=wire")
        elif self.target == "rig" and device not in self.site.emulated:
            pytest.skip(f"{device} is real on this rig, so no fault can be injected into it")
        elif fallible := self._fallible():
            fallible.inject(fault)
        else:
            pytest.skip(f"the emulation of {device} acts out no faults")

    def heal(self, device: str | None = None) -> None:
        """End the faults that one device has now, or that any has."""
        if fallible := self._fallible():
            fallible.heal(device)

    def summary(self) -> Summary:
        """Return what `--json` would print for the ticks so far."""
        return self.session.summary()

    def close(self) -> None:
        """Leave the devices safe. The fixture does so anyway."""
        if not self._closed:
            self._closed = True
            self.session.__exit__(None, None, None)

    def _after(self, duration: str) -> float:
        """Half a period is taken off, so that a real clock's jitter does not add a tick."""
        return self.elapsed_s + parse_duration(duration) - self.site.settings.period / 2

    def _fallible(self) -> Fallible | None:
        equipment = getattr(self.session.equipment, "served", self.session.equipment)
        return equipment if isinstance(equipment, Fallible) else None
