"""Simulators and drivers as `Equipment`, and the handover from one action to the next."""

import logging
from collections.abc import Sequence

import numpy as np

from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Driver, Equipment, Interlock, Simulator
from steadyhand.runtime.spaces import Action, Layout, Observation, Readings, Vector

log = logging.getLogger(__name__)


class Simulated(Equipment):
    """A simulator, run up to each tick as it is read."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def read(self, tick: Tick) -> Vector:
        self._simulator.advance(tick.elapsed_s)
        return self._simulator.read()

    def write(self, action: Action) -> None:
        self._simulator.write(action)

    def close(self, safe: Action) -> None:
        self._simulator.write(safe)


class Devices(Equipment):
    """Several drivers, each of which reads and commands its own parts."""

    def __init__(self, drivers: Sequence[Driver]) -> None:
        self.drivers = drivers

    def read(self, tick: Tick) -> Vector:
        merged: Vector = np.fmax.reduce([driver.read(tick) for driver in self.drivers])
        return merged

    def write(self, action: Action) -> None:
        for driver in self.drivers:
            driver.write(action)

    def close(self, safe: Action) -> None:
        for driver in self.drivers:
            try:
                driver.close(safe)
            except Exception:
                log.exception("A driver failed to stop; check that its devices are safe.")


class Observed(Equipment):
    """Equipment that is read and never commanded."""

    def __init__(self, equipment: Equipment) -> None:
        self._equipment = equipment

    def read(self, tick: Tick) -> Vector:
        return self._equipment.read(tick)

    def write(self, action: Action) -> None:
        return

    def close(self, safe: Action) -> None:
        """Drivers that were told to observe only let go."""
        self._equipment.close(safe)


class Handover:
    """Sends each action through the plant's interlock, in as many steps as that takes."""

    def __init__(self, equipment: Equipment, layout: Layout, interlock: Interlock | None) -> None:
        self._equipment = equipment
        self._layout = layout
        self._interlock = interlock
        self._pending: tuple[Observation, Action] | None = None

    @property
    def pending(self) -> bool:
        """Whether part of the last action is still held back."""
        return self._pending is not None

    def read(self, tick: Tick) -> Readings:
        readings = Observation(self._layout, self._equipment.read(tick), tick.index, tick.time)
        return self._interlock.inspect(readings, tick.elapsed_s) if self._interlock else readings

    def write(self, observation: Observation, action: Action) -> Action:
        """Send what is safe to send now, and return that."""
        sent = action
        if self._interlock:
            sent = self._interlock.release(observation, action)
            self._pending = None if (sent == action).all() else (observation, action)
        self._equipment.write(sent)
        return sent

    def resume(self, moment: Tick) -> Action:
        """Between ticks, send whatever has since become safe."""
        assert self._pending is not None
        self.read(moment)
        return self.write(*self._pending)
