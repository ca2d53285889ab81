"""Decides which of a profile's registers to write, and when.

A register is written when its wanted value changes, when it reads back as something else, after
contact was lost, and, if it feeds the watchdog, three times per timeout. A stored one is written
only when it differs, and a few times a day at most.
"""

import asyncio
import logging
import math
from collections import deque
from dataclasses import dataclass, field

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.profiles.model import FEEDS_PER_TIMEOUT, Profile, Write
from steadyhand.hal.profiles.reader import Reader

log = logging.getLogger(__name__)

STORED_WRITES_PER_DAY = 10
_DAY_S = 86400
_RETRY_S = 0.5


@dataclass(slots=True)
class Slot:
    name: str
    register: Write
    acknowledged: float | None = None
    tried_at: float = -math.inf
    refused: bool = False
    history: deque[float] = field(default_factory=lambda: deque(maxlen=STORED_WRITES_PER_DAY))


class Writer:
    def __init__(
        self,
        name: str,
        link: Link,
        profile: Profile,
        reader: Reader,
        *,
        fallback: float,
        watchdog_s: float,
    ) -> None:
        self._name = name
        self._link = link
        self._profile = profile
        self._reader = reader
        self._settings = {"fallback": fallback, "watchdog": watchdog_s}
        self._slots = {name: Slot(name, write) for name, write in profile.writes.items()}
        self._command = self._slots.get(profile.roles.get("command", ""))
        self._switch = self._slots.get(profile.roles.get("switch", ""))
        self._feeder = self._slots.get(profile.watchdog.fed_by) if profile.watchdog else None
        self._free_at = -math.inf
        self.fed_at = -math.inf
        self.watchdog_s = watchdog_s
        """The timeout that the device is known to have, which may not be the one asked for."""

    def in_force(self) -> float:
        """Return the command that the device reads back as holding."""
        assert self._command is not None
        held = self._read_back(self._command)
        return held * self._read_back(self._switch) if self._switch else held

    def due_at(self, command: float) -> float:
        return max(self._free_at, min(self._due_at(s, command) for s in self._slots.values()))

    async def write(self, command: float) -> bool:
        """Make the most urgent write, and return whether it was more than a renewal."""
        soon = max(asyncio.get_running_loop().time(), self.due_at(command))
        due = [slot for slot in self._slots.values() if self._due_at(slot, command) <= soon]
        # Less load comes first. Otherwise they take turns, so that none is starved by pacing.
        lowering = self._command and not abs(command) >= abs(self.in_force())
        urgent = (self._command, self._switch) if lowering else ()
        slot = min(due, key=lambda slot: (slot not in urgent, slot.tried_at))
        wanted = self._wanted(slot, command)
        changed = slot.acknowledged != wanted or self._differs(slot, wanted)
        try:
            await self._send(slot, wanted)
        except RefusedError as refusal:
            if not slot.refused:
                log.warning("%s: %s. Check that it allows Modbus control.", self._name, refusal)
            slot.refused = True
        return changed

    async def release(self, safe: float) -> None:
        loop = asyncio.get_running_loop()
        for slot in (self._command, self._switch):
            if slot and not (slot is self._command and self._switch and not safe):
                await asyncio.sleep(max(0, self._free_at - loop.time()))
                await self._send(slot, self._wanted(slot, safe))

    def forget(self) -> None:
        for slot in self._slots.values():
            if not slot.register.stored:
                slot.acknowledged = None

    def _wanted(self, slot: Slot, command: float) -> float:
        """Return the value for a register, as the register can hold it."""
        register, value = slot.register, slot.register.value
        if value == "command":
            value = command
        elif value == "switch":
            value = float(command != 0)
        elif isinstance(value, str):
            value = self._settings[value]
        return register.counts(value) * register.scale

    def _read_back(self, slot: Slot) -> float:
        value = self._reader.values.get(slot.name, math.nan)
        return 0.0 if slot.acknowledged == 0 and value == slot.register.zero_reads_as else value

    def _differs(self, slot: Slot, wanted: float) -> bool:
        """Whether it was read as something else since it was last written."""
        fresh = self._reader.asked_at.get(slot.name, -math.inf) >= slot.tried_at
        return fresh and abs(self._read_back(slot) - wanted) > 1e-4 * (1 + abs(wanted))

    def _due_at(self, slot: Slot, command: float) -> float:
        if self._switch and self._must_wait(slot, command):
            return math.inf
        wanted = self._wanted(slot, command)
        if slot.register.stored:
            return self._stored_due_at(slot, wanted)
        if slot.acknowledged != wanted and not slot.refused:
            return -math.inf
        if slot.refused or self._differs(slot, wanted):
            return slot.tried_at + _RETRY_S
        if slot is self._feeder:
            return slot.tried_at + max(self.watchdog_s / FEEDS_PER_TIMEOUT, 0.1)
        return math.inf

    def _stored_due_at(self, slot: Slot, wanted: float) -> float:
        blind = math.isnan(self._read_back(slot))
        if not (slot.acknowledged is None if blind else self._differs(slot, wanted)):
            return math.inf
        spent = len(slot.history) == STORED_WRITES_PER_DAY
        return slot.history[0] + _DAY_S if spent else slot.tried_at + _RETRY_S

    def _must_wait(self, slot: Slot, command: float) -> bool:
        """A switch pauses by itself, and resumes only once the old, higher command is gone."""
        if slot is self._command:
            return not command and slot is not self._feeder
        if slot is not self._switch or not command:
            return False
        assert self._command is not None
        wanted = self._wanted(self._command, command)
        taken = self._command.acknowledged == wanted
        return not (taken and self._read_back(self._command) <= wanted + 1e-3)

    async def _send(self, slot: Slot, value: float) -> None:
        loop, register = asyncio.get_running_loop(), slot.register
        words = register.pack(register.counts(value), self._profile.word_order)
        slot.acknowledged = None
        if register.stored:
            slot.history.append(loop.time())
        try:
            await self._link.write(
                register.table, register.address, words, multiple=register.multiple
            )
        finally:
            slot.tried_at = loop.time()
            self._free_at = slot.tried_at + self._profile.pacing.write_pause
        slot.acknowledged, slot.refused = value, False
        if slot is self._feeder:
            self.fed_at = slot.tried_at
        if self._read_back(slot) != value:
            self._reader.refresh(slot.name)
