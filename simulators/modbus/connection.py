"""The emulated devices' end of a TCP connection or a serial line.

pymodbus parses and builds the frames. The connections are kept here, because its own server
cannot leave one half open, reset one, or send a reply late on another.
"""

import asyncio
import math

from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from steadyhand.simulators.modbus.server import NO_FUNCTION, Server

_STALE_FRAME_S = 0.05  # far over 3.5 characters, since USB adapters pass bytes on in bursts


class Connection(asyncio.Protocol):
    def __init__(self, server: Server, *, serial: bool = False) -> None:
        self._server = server
        self._serial = serial
        self._framer = (FramerRTU if server.rtu else FramerSocket)(True, None)
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.WriteTransport | None = None
        self._buffer = b""
        self._heard_at = self._loop.time()
        self.deaf = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        if not (self._serial or self._server.admits()):
            transport.abort()
            return
        self._transport = transport
        self._server.connections.append(self)
        self._close_if_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        if self in self._server.connections:
            self._server.connections.remove(self)

    def eof_received(self) -> None:
        self.connection_lost(None)  # at once, to leave room for the client's next connection

    def data_received(self, data: bytes) -> None:
        now = self._loop.time()
        cut_short = self._server.rtu and now - self._heard_at > _STALE_FRAME_S
        self._buffer = data if cut_short else self._buffer + data
        self._heard_at = now
        while self._buffer:
            try:
                used, request = self._framer.handleFrame(self._buffer, 0, 0)
            except ModbusIOException as error:
                used, request = len(self._buffer), None
                if not self._server.rtu:
                    tid = error.transaction_id
                    self.send(
                        PDUexception(
                            error.dev_id, error.fcode or 0, NO_FUNCTION, transaction_id=tid
                        )
                    )
            self._buffer = self._buffer[used:]
            if request:
                self._server.serve(request, self)
            if not used:
                self._buffer = self._buffer[-self._framer.MAX_SIZE :]
                return

    def send(self, reply: ModbusPdu, *, corrupt: bool = False) -> None:
        frame = bytearray(self._framer.buildFrame(reply))
        if corrupt:
            # TCP has its own checksum, so what arrives damaged there is a wrong length.
            frame[-3 if self._server.rtu else 5] ^= 0x04
        if self._transport:
            self._transport.write(frame)

    def go_deaf(self) -> None:
        """Stay open and never answer again, as when a router has lost the connection."""
        self.deaf = not self._serial

    def drop(self) -> None:
        if self._transport and not self._serial:
            self._transport.abort()
            self.connection_lost(None)

    def _close_if_idle(self) -> None:
        idle_s = min(device.idle_s for device in self._server.devices)
        if self._loop.time() > self._heard_at + idle_s:
            self.drop()
        elif self._transport and idle_s < math.inf:
            self._loop.call_at(self._heard_at + idle_s + 0.01, self._close_if_idle)
