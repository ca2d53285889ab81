"""Answers Modbus for the emulated devices at one address, and acts out faults of the link."""

import asyncio
import math
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Protocol

from pymodbus.pdu import ModbusPdu, PDUexception

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Table
from steadyhand.runtime.faults import Fault
from steadyhand.simulators.modbus.world import Part

if TYPE_CHECKING:
    from steadyhand.simulators.modbus.connection import Connection

_READS: dict[int, Table] = {1: "coil", 3: "holding", 4: "input"}
_WRITES: dict[int, Table] = {5: "coil", 6: "holding", 15: "coil", 16: "holding"}
NO_FUNCTION, NO_REGISTER, NO_VALUE, NO_UNIT = 1, 2, 3, 11


class Emulated(Protocol):
    """An emulated device's registers. `read` and `write` raise `RefusedError` to refuse."""

    part: Part
    units: Collection[int]
    fields: Collection[str]
    """The readings that it reports. In a simulation, the others come from the simulator."""
    connections: int = 8
    idle_s: float = math.inf
    """How long it keeps a quiet connection open."""

    def read(self, unit: int, table: Table, address: int, count: int) -> Sequence[int]: ...

    def write(self, unit: int, table: Table, address: int, words: Sequence[int]) -> None: ...

    def reboot(self) -> None:
        """Lose whatever is held in RAM."""

    def locked_out(self) -> bool:
        """Whether it refuses a new connection now."""
        return False


class Server:
    def __init__(self, devices: Sequence[Emulated], *, rtu: bool) -> None:
        self.devices = devices
        self.rtu = rtu
        self.connections: list[Connection] = []
        self.asked: Callable[[], int] = int
        """Numbers the request in hand, so that a simulation can tell which is being withheld."""
        self.withheld = -1
        self._units = {unit: device for device in devices for unit in device.units}
        self._answered_at: dict[int, float] = {}

    def admits(self) -> bool:
        rebooting = all(device.part.fault("reboot") for device in self.devices)
        room = len(self.connections) < min(device.connections for device in self.devices)
        return room and not rebooting and not any(d.locked_out() for d in self.devices)

    def begin(self, fault: Fault, device: Emulated) -> None:
        if fault.kind == "reboot":
            device.reboot()
        # Behind a gateway or on a serial line, a reboot is only a silence.
        if fault.kind == "reset" or (fault.kind == "reboot" and not self.rtu):
            for connection in list(self.connections):
                connection.drop()

    def serve(self, request: ModbusPdu, connection: "Connection") -> None:
        device = self._units.get(request.dev_id)
        if device is None:
            if not self.rtu:
                connection.send(_refusal(request, NO_UNIT))
            return
        faults = {fault.kind: fault for fault in device.part.faults}
        if "half-open" in faults:
            connection.go_deaf()
        if "reset" in faults:
            connection.drop()
        if connection.deaf or faults.keys() & {"silence", "reboot", "reset", "half-open"}:
            self.withheld = self.asked()
            return
        try:
            if "exception" in faults:
                raise RefusedError(faults["exception"].code)
            reply = _answer(device, request, writing="ignored-write" not in faults)
        except RefusedError as refusal:
            reply = _refusal(request, refusal.code)
        if "late-reply" in faults:
            reply.transaction_id = 0  # as cheap devices send it, which is what makes it a hazard
        if "corrupt-frame" in faults:
            self.withheld = self.asked()
        delay_s = sum(faults[kind].by_s for kind in ("delay", "late-reply") if kind in faults)
        self._reply(reply, connection, delay_s, corrupt="corrupt-frame" in faults)

    def _reply(
        self, reply: ModbusPdu, connection: "Connection", delay_s: float, *, corrupt: bool
    ) -> None:
        loop = asyncio.get_running_loop()
        now = loop.time()
        # On a line, a device answers in order.
        due = max(now + delay_s, self._answered_at.get(reply.dev_id, -math.inf) + 1e-3)
        if not delay_s and due <= now:
            connection.send(reply, corrupt=corrupt)
            return
        if self.rtu:
            self._answered_at[reply.dev_id] = due
        number = self.withheld = self.asked()

        def send() -> None:
            if self.withheld == number and not corrupt:
                self.withheld = -1
            # A gateway passes what it hears on the line to whoever is connected by then.
            moved = self.rtu and self.connections and connection not in self.connections
            (self.connections[-1] if moved else connection).send(reply, corrupt=corrupt)

        loop.call_at(due, send)


def _answer(device: Emulated, request: ModbusPdu, *, writing: bool) -> ModbusPdu:
    """Turn a request into its reply."""
    if isinstance(request, PDUexception):
        raise RefusedError(request.exception_code)
    if table := _READS.get(request.function_code):
        words = device.read(request.dev_id, table, request.address, request.count)
        request.registers, request.bits = words, [bool(word) for word in words if table == "coil"]
    elif table := _WRITES.get(request.function_code):
        if writing:
            values = request.bits if table == "coil" else request.registers
            device.write(request.dev_id, table, request.address, [int(value) for value in values])
    else:
        raise RefusedError(NO_FUNCTION)
    request.is_request = False
    return request


def _refusal(request: ModbusPdu, code: int) -> ModbusPdu:
    return PDUexception(
        request.dev_id, request.function_code, code, transaction_id=request.transaction_id
    )
