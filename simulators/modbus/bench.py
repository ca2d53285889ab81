"""A set of emulated devices on one simulator, each listening at an address."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from steadyhand.hal.modbus.address import Address
from steadyhand.runtime.faults import Fault
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.simulators.modbus.connection import Connection
from steadyhand.simulators.modbus.serial_line import SerialLine
from steadyhand.simulators.modbus.server import Emulated, Server
from steadyhand.simulators.modbus.world import World


class Bench:
    """Use it on its world's event loop only."""

    def __init__(self, world: World, placed: Iterable[tuple[Address, Emulated]]) -> None:
        self.world = world
        self.devices: dict[str, Emulated] = {}
        groups: dict[Address, list[Emulated]] = {}
        for address, device in placed:
            groups.setdefault(address, []).append(device)
            self.devices[device.part.name] = device
        self.servers = {at: Server(devices, rtu=at.rtu) for at, devices in groups.items()}
        self._listeners: list[asyncio.Server | SerialLine] = []

    async def listen(self) -> dict[Address, Address]:
        """Serve each device at its own address, and return where, as `listen_on_loopback` does."""
        for address, server in self.servers.items():
            try:
                if address.serial:
                    self._listeners.append(SerialLine(address, Connection(server, serial=True)))
                else:
                    await self._listen(server, address.host, address.port)
            except OSError as error:
                await self.close()
                raise OSError(
                    f"{server.devices[0].part.name} cannot be served at {address} "
                    f"({error.strerror or error}). Give a free address on this machine."
                ) from None
        return {address: address for address in self.servers}

    async def listen_on_loopback(self) -> dict[Address, Address]:
        """Serve each address on a free port, and return where. A line keeps its frames and pace."""
        moved = {}
        for at, server in self.servers.items():
            port = await self._listen(server, "127.0.0.1", 0)
            moved[at] = replace(
                at, scheme="rtu+tcp" if at.rtu else "tcp", host="127.0.0.1", port=port
            )
        return moved

    def schedule(self, fault: Fault) -> None:
        """Act a fault out at its time, or at once if that has come."""
        device = self.devices[fault.device or ""]
        if fault.point and fault.point not in device.fields:
            hint = suggest(fault.point, device.fields)
            raise InputError(Problem("point", f"{fault.device} has no {fault.point!r}. {hint}"))
        begins = self.world.origin + fault.at
        if begins <= self.world.loop.time() + 1e-6:
            self._begin(fault)
        else:
            self.world.loop.call_at(begins, self._begin, fault)

    def heal(self, name: str | None = None) -> None:
        """End the faults that one device has now, or that any has."""
        for device in self.devices.values():
            for fault in list(device.part.faults) if name in (None, device.part.name) else ():
                device.part.end(fault)

    async def close(self) -> None:
        for listener in self._listeners:
            listener.close()
        for server in self.servers.values():
            for connection in list(server.connections):
                connection.drop()
        await asyncio.sleep(0)

    async def _listen(self, server: Server, host: str, port: int) -> int:
        listener = await self.world.loop.create_server(partial(Connection, server), host, port)
        self._listeners.append(listener)
        return int(listener.sockets[0].getsockname()[1])

    def _begin(self, fault: Fault) -> None:
        device = self.devices[fault.device or ""]
        device.part.begin(fault)
        next(s for s in self.servers.values() if device in s.devices).begin(fault, device)

        def end() -> None:
            if any(standing is fault for standing in device.part.faults):
                device.part.end(fault)

        if fault.lasting_s < math.inf:
            self.world.loop.call_later(fault.lasting_s, end)
