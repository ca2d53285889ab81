"""An emulated Victron GX: ESS moves the battery to hold the grid at its setpoint, for good."""

import math
from collections.abc import Mapping, Sequence

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Table
from steadyhand.hal.storage import CHARGE, GRID, POWER
from steadyhand.hal.victron.driver import VictronSettings
from steadyhand.hal.victron.system import EXTERNAL_CONTROL, GRIDS, LOADS, PV, SYSTEM
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import validate
from steadyhand.runtime.site import Site
from steadyhand.simulators.modbus.server import NO_REGISTER, Emulated
from steadyhand.simulators.modbus.wire import ModbusWire
from steadyhand.simulators.modbus.world import Part

_MOST_STAND_INS = 250  # each takes three of the 1,024 files that a process usually may open


class EmulatedGx(Emulated):
    """It refuses every write but the setpoint in RAM, so one that would wear the flash shows."""

    def __init__(self, part: Part, settings: VictronSettings) -> None:
        self.part = part
        self.units = (settings.unit_id,)
        self.fields = tuple(part.positions)
        self.ess_mode = 1
        self.setpoint_w = 0.0
        part.loop.call_soon(self._keep_regulating)

    def read(self, unit: int, table: Table, address: int, count: int) -> Sequence[int]:
        values, words = self._values(), list[int]()
        for name, point in SYSTEM.points.items():
            if table == "holding" and point.address == address + len(words) < address + count:
                value = values.get(name, 0.0)
                words += point.pack(
                    point.counts(round(value)) if value == value else point.sentinel
                )
        if len(words) != count:
            raise RefusedError(NO_REGISTER)
        return words

    def write(self, unit: int, table: Table, address: int, words: Sequence[int]) -> None:
        register = SYSTEM.writes["setpoint_w"]
        if (table, address, len(words)) != ("holding", register.address, register.size):
            raise RefusedError(NO_REGISTER)
        self.setpoint_w = float(register.unpack(words))
        self._regulate()

    def reboot(self) -> None:
        self.setpoint_w = 0.0
        self._regulate()

    def _keep_regulating(self) -> None:
        self._regulate()
        self.part.loop.call_later(self.part.world.plant.context.period_s, self._keep_regulating)

    def _regulate(self) -> None:
        low_kw, high_kw = self.part.range
        power_kw = (self.setpoint_w - round(1000 * self._net_load_kw())) / 1000
        idle = self.ess_mode == EXTERNAL_CONTROL
        self.part.command(0.0 if idle else min(max(power_kw, low_kw), high_kw))

    def _net_load_kw(self) -> float:
        world = self.part.world
        if GRID not in (where := world.plant.readings.where):
            return 0.0
        return float((world.truth()[where[GRID]] - world.truth()[where[POWER]]).sum())

    def _values(self) -> dict[str, float]:
        self._regulate()
        sensed, net_kw = self.part.sense(), self._net_load_kw()
        sensed = self.part.distort(sensed | {GRID: net_kw + sensed[POWER]})
        net_w = math.nan if math.isnan(sensed[POWER]) else 1000 * net_kw
        shares = {LOADS[0]: max(net_w, 0), PV[3]: max(-net_w, 0), GRIDS[0]: 1000 * sensed[GRID]}
        held = {"setpoint_w": self.setpoint_w, "ess_mode": self.ess_mode}
        return shares | held | {"charge_pct": sensed[CHARGE]}


class VictronWire(ModbusWire):
    emulate = staticmethod(EmulatedGx)

    @staticmethod
    def stand_ins(site: Site) -> Mapping[str, VictronSettings]:
        names = site.plant.action.field.parts
        if len(names) > _MOST_STAND_INS:
            message = f"at most {_MOST_STAND_INS} batteries are emulated. Give fewer nodes."
            raise InputError(Problem("plant.nodes", message, str(site.path)))
        return {
            name: validate(VictronSettings, {"at": f"tcp://127.0.0.1:{port}"}, site.path.parent)
            for port, name in enumerate(names, start=502)
        }
