"""A garage's simulator and a battery's, side by side. Each judges its own share of the circuits."""

from datetime import UTC, datetime

import numpy as np

from steadyhand.plugins.plants.garage_battery import GarageBattery
from steadyhand.plugins.plants.joined.watching import summed
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.battery import world
from steadyhand.simulators.battery.simulator import BatterySimulator
from steadyhand.simulators.garage import visits
from steadyhand.simulators.garage.simulator import GarageSimulator


class GarageBatterySimulator(Simulator):
    class Settings(visits.SimulatorSettings, world.PackSettings):
        pass

    def __init__(self, plant: GarageBattery, settings: Settings) -> None:
        self.garage = garage = GarageSimulator(plant.garage, settings)
        self.start_time, self.duration_s = garage.start_time, garage.duration_s
        self.instant = garage.instant
        pack = settings.model_dump(include=set(world.PackSettings.model_fields))
        start = datetime.fromtimestamp(self.start_time, UTC)
        self.battery = BatterySimulator(plant.battery, world.SimulatorSettings(start=start, **pack))
        self._sides = plant.sides

    def seed(self, rng: np.random.Generator) -> None:
        self.garage.seed(rng)

    def advance(self, elapsed_s: float) -> None:
        self.garage.advance(elapsed_s)
        self.battery.advance(elapsed_s)

    def read(self) -> Vector:
        return np.append(self.garage.read(), self.battery.read())

    def write(self, action: Action) -> None:
        for simulator, side in zip((self.garage, self.battery), self._sides, strict=True):
            simulator.write(side.action(action))

    def outcome(self) -> Outcome:
        return summed(self.garage.outcome(), self.battery.outcome())

    def reload(self, plant: GarageBattery) -> None:
        self.garage.reload(plant.garage)
        self.battery.reload(plant.battery)

    def hindsight(self, duration_s: float) -> float | None:
        battery = self.battery.hindsight(duration_s)
        garage = None if battery is None else self.garage.hindsight(duration_s)
        return None if battery is None or garage is None else battery + garage
