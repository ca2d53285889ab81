"""The emulated device that a profile describes: its registers, its watchdog and its quirks."""

import math
from collections.abc import Mapping, Sequence

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Table
from steadyhand.hal.profiles.driver import ProfileSettings
from steadyhand.hal.profiles.files import load_profile
from steadyhand.hal.profiles.model import Point
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import validate
from steadyhand.runtime.site import Site
from steadyhand.simulators.modbus.server import NO_REGISTER, NO_VALUE, Emulated
from steadyhand.simulators.modbus.wire import ModbusWire
from steadyhand.simulators.modbus.world import Part

_LINES = ("l1", "l2", "l3")
_RIPPLE = 1e-3
_STAND_INS = ("alfen-eve", "eastron-sdm630")


class Profiled(Emulated):
    """It starts as after a reboot: at the site's fallback, with its watchdog already set."""

    def __init__(self, part: Part, settings: ProfileSettings) -> None:
        self.part = part
        self.units = (settings.unit_id,)
        self._profile = profile = settings.profile
        self.fields = {*profile.points, *profile.writes}
        self.connections = profile.pacing.connections
        self.idle_s = profile.pacing.idle or math.inf
        self._writes = {(w.table, w.address): (name, w) for name, w in profile.writes.items()}
        self._roles = profile.roles
        self.held = {"fallback": part.safe, "watchdog": settings.watchdog_s}
        """What it was last told, by role or else by the write's name."""
        self._spans: dict[tuple[Table, int, int], list[list[tuple[str, Point]]]] = {}
        self._lapses_at = -math.inf
        self._armed = False
        self.reboot()

    @property
    def in_force(self) -> float:
        return self._limit * self.held["switch"]

    def reboot(self) -> None:
        self._lapses_at = -math.inf
        self.held["command"] = self.held["fallback"]
        self._fall_back(self.held["fallback"])

    def locked_out(self) -> bool:
        watchdog = self._profile.watchdog
        return bool(watchdog and watchdog.locks_out) and self.part.loop.time() < self._lapses_at

    def read(self, unit: int, table: Table, address: int, count: int) -> Sequence[int]:
        values, words = self._values(), [0] * count
        for sharing in self._span(table, address, count):
            point = sharing[0][1]
            for index, word in enumerate(self._encode(sharing, values), point.address - address):
                if 0 <= index < count:
                    words[index] |= word
        self._feed("traffic")
        return words

    def write(self, unit: int, table: Table, address: int, words: Sequence[int]) -> None:
        name, register = self._writes.get((table, address), ("", None))
        if register is None or len(words) != register.size:
            raise RefusedError(NO_REGISTER)
        value = round(float(register.unpack(words, self._profile.word_order)) * register.scale, 6)
        if not 0 <= value < math.inf:
            raise RefusedError(NO_VALUE)
        self.held[register.value if isinstance(register.value, str) else name] = value
        if register.value == "command":
            self._limit = value
        self.part.command(self.in_force)
        self._feed("traffic")
        self._feed(name)

    def _fall_back(self, fallback: float) -> None:
        self._limit = fallback
        self.held["switch"] = float(fallback > 0 or "switch" not in self._roles)
        self.part.command(self.in_force)

    def _feed(self, source: str) -> None:
        if self._profile.watchdog and self._profile.watchdog.fed_by == source:
            timeout_s = self.held["watchdog"] or math.inf
            sooner = self.part.loop.time() + timeout_s < self._lapses_at
            self._lapses_at = self.part.loop.time() + timeout_s
            if sooner or not self._armed:
                self._check_watchdog()

    def _check_watchdog(self) -> None:
        assert self._profile.watchdog is not None
        self._armed = self.part.loop.time() < self._lapses_at - 1e-5 < math.inf
        if self._armed:
            self.part.loop.call_at(self._lapses_at, self._check_watchdog)
        elif math.isfinite(self._lapses_at):
            self._fall_back(0.0 if self._profile.watchdog.stops else self.held["fallback"])

    def _values(self) -> dict[str, float]:
        """Return what it measures, with faults applied, and then what it holds."""
        points, now = self._profile.points, self.part.loop.time()
        values = {name: point.typical for name, point in points.items()}
        values |= {name: value for name, value in self.part.sense().items() if value == value}
        for name, point in points.items():
            if point.restless:
                values[name] *= 1 + _RIPPLE * math.sin(now)
        amperes = [values.get(f"current_{n}_a", values.get(f"meter_{n}_a", 0)) for n in _LINES]
        values["power_w"] = sum(amperes) * values.get("voltage_l1_v", 0)
        if "grid_kw" in self.part.positions:
            values["power_w"] = 1000 * values["grid_kw"]
        values["charging"] = float(any(amperes))
        values = self.part.distort(values)
        held = {point.aged_by: self.part.frozen_s for point in points.values() if point.aged_by}
        held["watchdog_left_s"] = min(max(self._lapses_at - now, 0), 1e6)
        held["setpoint_a"] = self.held["command"]
        for name, write in self._profile.writes.items():
            role = write.value if isinstance(write.value, str) else name
            held[name] = (
                self._limit if role == "command" else self.held.get(role, values.get(name, 0))
            )
            if write.zero_reads_as and not held[name]:
                held[name] = write.zero_reads_as
        return values | {n: v for n, v in held.items() if not math.isnan(values.get(n, 0))}

    def _span(self, table: Table, address: int, count: int) -> list[list[tuple[str, Point]]]:
        """Return the points that a read touches, those that share their bits together."""
        if (table, address, count) not in self._spans:
            pacing = self._profile.pacing
            groups: dict[tuple[int, int | None], list[tuple[str, Point]]] = {}
            unknown = set(range(address, address + count))
            for name, point in self._profile.points.items():
                if point.table == table and point.address < address + count and point.end > address:
                    groups.setdefault((point.address, point.mask), []).append((name, point))
                    unknown -= set(range(point.address, point.end))
            if count > pacing.most_words or not groups or (unknown and not pacing.most_gap):
                raise RefusedError(NO_REGISTER)
            self._spans[table, address, count] = list(groups.values())
        return self._spans[table, address, count]

    def _encode(
        self, sharing: Sequence[tuple[str, Point]], values: Mapping[str, float]
    ) -> Sequence[int]:
        name, point = sharing[0]
        if any(math.isnan(values[name]) for name, _ in sharing):
            return (
                [0x8000, *[0] * (point.size - 1)] if point.type[0] == "i" else [0xFFFF] * point.size
            )
        raw: float | str
        if point.states:
            raw = max(
                point.states,
                key=lambda code: sum((p.states or {}).get(code) == values[n] for n, p in sharing),
            )
            raw = raw if point.type == "text" else int(raw)
        else:
            raw = point.counts(values[name])
        return point.pack(int(raw) << point.shift if point.mask else raw, self._profile.word_order)


class ProfileWire(ModbusWire):
    emulate = staticmethod(Profiled)

    @staticmethod
    def stand_ins(site: Site) -> Mapping[str, ProfileSettings]:
        """Give each part a charger or a meter, whichever reads its fields."""
        plant, devices = site.plant, {}
        profiles = {name: load_profile(name) for name in _STAND_INS}
        for number, part in enumerate(plant.readings.parts, start=1):
            fields = plant.readings.positions(part)
            name = next((n for n, p in profiles.items() if p.points.keys() & fields), None)
            if name is None:
                raise InputError(Problem("--wire", f"no profile suits {part}. List [devices]."))
            table = {"profile": name, "at": f"tcp://127.0.0.1:{number}"}
            if watchdog := profiles[name].watchdog:  # as an installer would, to suit the period
                table["watchdog"] = f"{max(watchdog.timeout, 4 * site.settings.period):f}s"
            devices[part] = validate(ProfileSettings, table, site.path.parent)
        return devices
