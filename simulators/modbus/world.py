"""The simulator as emulated devices meet it: each sees and commands one part."""

import asyncio
import math

import numpy as np

from steadyhand.runtime.contracts import Plant, Simulator
from steadyhand.runtime.faults import Fault, Kind
from steadyhand.runtime.spaces import Action, Vector

_FRESH_S = 1e-3


class World:
    """Runs the simulator up to the event loop's time whenever it is looked at."""

    def __init__(self, plant: Plant, simulator: Simulator, loop: asyncio.AbstractEventLoop) -> None:
        self.plant = plant
        self.loop = loop
        self.origin = math.inf
        """The loop's time at the start of the run. Until that is set, the simulator waits."""
        self.action: Action = np.array(plant.safe(None))
        self._simulator = simulator
        self._truth: Vector | None = None
        self._seen_s = 0.0

    @property
    def elapsed_s(self) -> float:
        return max(self._seen_s, round(self.loop.time() - self.origin, 7))

    def truth(self) -> Vector:
        elapsed_s = self.elapsed_s
        if self._truth is None or elapsed_s - self._seen_s >= _FRESH_S:
            self._simulator.advance(elapsed_s)
            self._truth, self._seen_s = self._simulator.read(), elapsed_s
        return self._truth

    def command(self, index: int, value: float) -> None:
        if self.action[index] != value:
            self.truth()
            self.action[index] = value
            self._simulator.write(self.action.copy())
            self._truth = None


class Part:
    """One device's sensors and actuator, and the faults that it has now."""

    def __init__(
        self, world: World, name: str, positions: dict[str, int], index: int | None
    ) -> None:
        self.name = name
        self.world = world
        self.loop = world.loop
        self.positions = positions
        self.safe = 0.0 if index is None else float(world.plant.safe(None)[index])
        self.faults: list[Fault] = []
        self._index = index
        self._commanded = self.safe
        self._frozen: dict[str, float] = {}
        self._frozen_at = 0.0

    @property
    def range(self) -> tuple[float, float]:
        """The least and the most that it can be commanded to do."""
        action = self.world.plant.action
        return float(action.low[self._index]), float(action.high[self._index])

    def fault(self, kind: Kind) -> Fault | None:
        return next((fault for fault in self.faults if fault.kind == kind), None)

    def sense(self) -> dict[str, float]:
        """Return the simulator's readings for this part, by field, with no fault applied."""
        truth = self.world.truth()
        return {field: truth.item(position) for field, position in self.positions.items()}

    def distort(self, values: dict[str, float]) -> dict[str, float]:
        """Apply the faults to what a device has measured. NaN stands for its sentinel."""
        for fault in self.faults:
            chosen = [name for name in values if fault.point in (None, name)]
            if fault.kind == "frozen":
                values |= {name: self._frozen.setdefault(name, values[name]) for name in chosen}
            elif fault.kind == "sentinel":
                values |= dict.fromkeys(chosen, math.nan)
        return values

    @property
    def frozen_s(self) -> float:
        """How long its measurements have stood still."""
        return self.loop.time() - self._frozen_at if self.fault("frozen") else 0.0

    def command(self, value: float) -> None:
        """Pass on the command that the device holds. The load may be deaf to it."""
        self._commanded = value
        if self._index is not None and not self.fault("ignored-command"):
            self.world.command(self._index, value)

    def begin(self, fault: Fault) -> None:
        if fault.kind == "frozen" and not self.fault("frozen"):
            self._frozen, self._frozen_at = self.sense(), self.loop.time()
        self.faults.append(fault)

    def end(self, fault: Fault) -> None:
        self.faults.remove(fault)
        self.command(self._commanded)
