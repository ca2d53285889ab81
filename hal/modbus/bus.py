"""One connection or serial line, carrying one request at a time for all its devices.

pymodbus frames and sends. Its retries and reconnection are off: they repeat writes, and can keep
a device waiting for minutes.
"""

import asyncio
import logging
import termios
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from pymodbus import FramerType, ModbusException
from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient, ModbusBaseClient
from pymodbus.pdu import ModbusPdu

from steadyhand.hal.modbus.address import Address
from steadyhand.hal.modbus.errors import LinkError

Request: TypeAlias = Callable[[ModbusBaseClient], Awaitable[ModbusPdu]]

_DRAIN_S = 0.1


class Bus:
    """It opens when first used, and again after any failure."""

    def __init__(self, address: Address, timeout_s: float) -> None:
        self.address = address
        self.timeout_s = timeout_s
        self.turn = asyncio.Lock()
        self.requests = 0
        self.waiting = False
        """Whether a connection or a reply is awaited."""
        self.round_trip_s = 0.0
        self.opened = False
        """Whether it has ever been open."""
        self.echoed = False
        """Whether the last request came back from an adapter that was not said to echo."""
        self._client: ModbusBaseClient | None = None
        self._quiet_until = 0.0
        self._sent = b""

    async def exchange(self, request: Request, pause_s: float) -> ModbusPdu:
        """Send a request, once, and return its reply. The caller holds `turn`."""
        loop = asyncio.get_running_loop()
        if (early_s := self._quiet_until - loop.time()) > 0:
            await asyncio.sleep(early_s)
        self.requests += 1
        self.waiting, self.echoed = True, False
        try:
            client = self._client if self._client and self._client.connected else await self._open()
            started = loop.time()
            reply = await request(client)
            self.round_trip_s = loop.time() - started
            return reply
        except ModbusException:
            raise LinkError(f"no valid reply in {self.timeout_s:g} s") from None
        except (OSError, termios.error) as error:
            raise LinkError(f"the link failed ({error})") from None
        finally:
            self.waiting = False
            self._quiet_until = loop.time() + max(pause_s, self.address.gap_s)

    def distrust(self) -> None:
        """Be rid of any reply that is still on its way."""
        if self.address.serial:
            drained = asyncio.get_running_loop().time() + _DRAIN_S
            self._quiet_until = max(self._quiet_until, drained)
        else:
            self.close()

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    async def _open(self) -> ModbusBaseClient:
        self.close()
        logging.getLogger("pymodbus").setLevel(
            logging.CRITICAL
        )  # each fault is reported once, here
        at = self.address
        client: ModbusBaseClient
        if at.serial:
            client = AsyncModbusSerialClient(
                at.host,
                baudrate=at.baud,
                parity=at.line_parity,
                stopbits=at.stopbits,
                handle_local_echo=at.echo,
                timeout=self.timeout_s,
                retries=0,
                reconnect_delay=0,
                trace_packet=self._listen_for_echo,
                trace_connect=self._note_connection,
            )
        else:
            client = AsyncModbusTcpClient(
                at.host,
                port=at.port,
                framer=FramerType.RTU if at.rtu else FramerType.SOCKET,
                timeout=self.timeout_s,
                retries=0,
                reconnect_delay=0,
                trace_connect=self._note_connection,
            )
        self._client = client
        if not await client.connect():
            raise LinkError("the port cannot be opened" if at.serial else "no connection")
        if not at.serial and client.ctx.transport.is_closing():
            raise LinkError("it closed the connection at once, as if it had too many")
        self.opened = True
        return client

    def _note_connection(self, connected: bool) -> None:
        """pymodbus would sit out its timeout on a connection that it knows is lost."""
        if not connected and self.waiting and self._client:
            reply = self._client.ctx.response_future
            if not reply.done():
                reply.set_exception(ConnectionResetError("the other end closed it"))

    def _listen_for_echo(self, sending: bool, packet: bytes) -> bytes:
        if sending:
            self._sent = packet
        elif packet.startswith(self._sent):
            self.echoed = True
        return packet
