"""Reads and writes one unit's registers, and believes no reply that does not fit its request."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from pymodbus.client import ModbusBaseClient
from pymodbus.pdu import ModbusPdu

from steadyhand.hal.modbus.bus import Bus, Request
from steadyhand.hal.modbus.errors import LinkError, RefusedError

Table: TypeAlias = Literal["holding", "input", "coil"]

_READS = {
    "holding": "read_holding_registers",
    "input": "read_input_registers",
    "coil": "read_coils",
}
_ECHOES = "the adapter echoes each request, so add echo=true to the address"


@dataclass(slots=True)
class Link:
    """One unit on a bus. Every method raises `LinkError` or `RefusedError` when it fails."""

    bus: Bus
    unit: int
    pause_s: float = 0.0
    """The silence that it needs after each exchange."""
    _reads: dict[int, tuple[Table, int]] = field(default_factory=dict)
    _fences: int = 0
    _owes_reply: bool = False

    async def read(self, table: Table, address: int, count: int) -> Sequence[int]:
        async with self.bus.turn:
            if self._owes_reply:
                await self._fence()
            self._reads[count] = (table, address)
            return await self._read(table, address, count)

    async def write(
        self, table: Table, address: int, words: Sequence[int], *, multiple: bool = False
    ) -> None:
        """Write by function 5, 6 or, for several words or with `multiple`, 16."""
        multiple = multiple or len(words) > 1

        def request(client: ModbusBaseClient) -> Awaitable[ModbusPdu]:
            if table == "coil":
                return client.write_coil(address, bool(words[0]), device_id=self.unit)
            if multiple:
                return client.write_registers(address, words, device_id=self.unit)
            return client.write_register(address, words[0], device_id=self.unit)

        async with self.bus.turn:
            if self._owes_reply:
                await self._fence()
            reply = await self._ask(request, "a write to", address)
            echoed = list(reply.bits if table == "coil" else reply.registers) == list(words)
            if reply.address != address or not (reply.count == len(words) if multiple else echoed):
                raise self._lost(f"it acknowledged another write than the one to {address}")

    async def _read(self, table: Table, address: int, count: int) -> Sequence[int]:
        reply = await self._ask(
            lambda client: getattr(client, _READS[table])(
                address, count=count, device_id=self.unit
            ),
            "a read of",
            address,
        )
        if self.bus.echoed:
            raise self._lost(_ECHOES)
        values = reply.bits[:count] if table == "coil" else reply.registers
        if len(values) != count:
            raise self._lost(f"it sent {len(values)} registers where {count} were asked for")
        return values

    async def _ask(self, request: Request, verb: str, address: int) -> ModbusPdu:
        try:
            reply = await self.bus.exchange(request, self.pause_s)
        except LinkError as error:
            raise self._lost(_ECHOES if self.bus.echoed else str(error)) from None
        if reply.isError():
            raise RefusedError(getattr(reply, "exception_code", 0), f"{verb} {address}")
        return reply

    def _lost(self, reason: str) -> LinkError:
        self.bus.distrust()
        self._owes_reply = self.bus.address.rtu and bool(self._reads)
        return LinkError(reason)

    async def _fence(self) -> None:
        """Ask for a number of registers that no real request does, and wait for that reply.

        No wait is long enough for every late RTU reply. But a device answers in order, so once
        this reply has come, none from before it can follow.
        """
        longest = max(self._reads)
        unused = [count for count in range(1, 126) if count not in self._reads]
        # Some devices refuse half a value, and most refuse to read past their last register.
        sizes = [count for count in unused if count < longest and count % 2 == 0] or unused[:1]
        self._fences += 1
        try:
            await self._read(*self._reads[longest], sizes[self._fences % len(sizes)])
        except RefusedError as refusal:
            if not refusal.lasting:
                raise
        self._owes_reply = False
