"""The battery as it really is: its true charge, the true bill, and the limits that it passed."""

import math

import numpy as np

from steadyhand.plugins.plants.battery.plant import Battery
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.battery.home import Home
from steadyhand.simulators.battery.pack import Pack
from steadyhand.simulators.battery.world import SimulatorSettings, World

_LONGEST_STEP_S = 300  # the taper is steady within a step
_BLOCK_TICKS = 1024
_DEFAULT_S, _LONGEST_DEFAULT_S, _DEFAULT_TICKS = 28 * 86400, 366 * 86400, 40_000
_SOON_S, _ROUNDING = 1e-6, 1e-6


class BatterySimulator(Simulator):
    """Load, solar and prices hold their mean through each tick. Cost is the bill plus wear."""

    Settings = SimulatorSettings
    instant = True
    driver = "victron"

    def __init__(self, plant: Battery, settings: SimulatorSettings) -> None:
        self._plant, self._settings = plant, settings
        self._limits, self._period_s = plant.settings, plant.context.period_s
        self._world = world = World(plant, settings)
        self.start_time = world.start_time
        span_s = world.end_time - world.start_time - self._period_s
        self.duration_s = min(
            span_s if 0 < span_s < math.inf else _DEFAULT_S,
            _LONGEST_DEFAULT_S,
            _DEFAULT_TICKS * self._period_s,
        )
        self.pack = self._new_pack()
        self.command_kw = 0.0
        """NaN leaves the inverter to its own rule, which is self-consumption."""
        self._block, self._rows = -1, list[list[float]]()
        self._now_s = self._cost = self._idle_cost = self._moved_kwh = self._power_kw = 0.0
        self._violations, self._judged_tick, self._warned = 0, -1, False

    def seed(self, rng: np.random.Generator) -> None:
        self._world.home = Home(int(rng.integers(2**63)), self._plant.context.timezone)

    def advance(self, elapsed_s: float) -> None:
        began_s, taken_kwh = self._now_s, 0.0
        longest_s = math.inf if self.pack.ideal else _LONGEST_STEP_S
        while self._now_s < elapsed_s - _SOON_S:
            tick = self._tick()
            until_s = min(elapsed_s, (tick + 1) * self._period_s, self._now_s + longest_s)
            taken_kwh += self._step(tick, (until_s - self._now_s) / 3600)
            self._now_s = until_s
        if self._now_s > began_s:
            self._power_kw = taken_kwh * 3600 / (self._now_s - began_s)
        self._warned = self._warned or self._world.warn_past_the_end(self.start_time + elapsed_s)

    def read(self) -> Vector:
        """Power is the mean since the last advance."""
        readings = [self.pack.percent, self._power_kw, self.net_load_kw() + self._power_kw]
        return np.array(readings[: self._plant.readings.size])

    def write(self, action: Action) -> None:
        self.command_kw = float(action[0])

    def net_load_kw(self) -> float:
        return self._around(self._tick())[0]

    def outcome(self) -> Outcome:
        figures = {
            "cost_without_battery": self._idle_cost,
            "saving": self._idle_cost - self._cost,
            "cycles": self._moved_kwh / 2 / self.pack.capacity_kwh,
            "stored_kwh": self.pack.energy_kwh,
        }
        return Outcome(self._cost, self._violations, figures)

    def reload(self, plant: Battery) -> None:
        self._world.take_prices(plant)
        self._block = -1

    def hindsight(self, duration_s: float) -> float | None:
        from steadyhand.simulators.battery.hindsight import least_cost

        ticks = self._world.ticks(0, math.ceil(duration_s / self._period_s))
        return least_cost(self._limits, self._new_pack(), ticks, self._period_s / 3600)

    def hindsight_plan(self, duration_s: float) -> Vector | None:
        from steadyhand.simulators.battery.hindsight import optimum

        ticks = self._world.ticks(0, math.ceil(duration_s / self._period_s))
        found = optimum(self._limits, self._new_pack(), ticks, self._period_s / 3600)
        return found[1] if found else None

    def _new_pack(self) -> Pack:
        settings = self._settings
        return Pack(self._plant.settings, settings.start_charge, ideal=settings.battery == "ideal")

    def _tick(self) -> int:
        return int((self._now_s + _SOON_S) // self._period_s)

    def _around(self, tick: int) -> list[float]:
        block, row = divmod(tick, _BLOCK_TICKS)
        if block != self._block:
            self._rows = self._world.ticks(block * _BLOCK_TICKS, _BLOCK_TICKS).tolist()
            self._block = block
        return self._rows[row]

    def _step(self, tick: int, hours: float) -> float:
        """Return the AC energy that the battery took."""
        limits, (net_kw, imports, exports) = self._limits, self._around(tick)
        command_kw = self.command_kw
        if math.isnan(command_kw):
            command_kw = min(max(-net_kw, -limits.max_discharge_kw), limits.max_charge_kw)
        power_kw = self.pack.power_kw(command_kw, hours)
        moved_kwh = abs(self.pack.run(power_kw, hours))
        grid_kw = net_kw + power_kw
        self._cost += grid_kw * hours * (imports if grid_kw > 0 else exports)
        self._cost += limits.wear_per_kwh * moved_kwh
        self._idle_cost += net_kw * hours * (imports if net_kw > 0 else exports)
        self._moved_kwh += moved_kwh
        if tick != self._judged_tick and self._passes_a_limit(
            min(power_kw, max(command_kw, 0)), net_kw
        ):
            self._violations, self._judged_tick = self._violations + 1, tick
        return power_kw * hours

    def _passes_a_limit(self, power_kw: float, net_kw: float) -> bool:
        """A limit that the site passes by itself counts only while the battery adds to it."""
        limits, share = self._limits, self.pack.energy_kwh / self.pack.capacity_kwh
        if power_kw > 0:
            most_kw = min(limits.max_charge_kw, limits.import_limit_kw - net_kw)
            outside = share > limits.max_charge + _ROUNDING
        else:
            most_kw = min(limits.max_discharge_kw, limits.export_limit_kw + net_kw)
            outside = share < limits.min_charge - _ROUNDING
        return abs(power_kw) > (0 if outside else max(most_kw, 0)) + _ROUNDING
