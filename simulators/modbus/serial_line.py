"""The emulated devices' end of a serial line, as a transport for asyncio."""

import asyncio
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from steadyhand.hal.modbus.address import Address
from steadyhand.simulators.terminal import is_real, open_line


class SerialLine(asyncio.WriteTransport):
    """Opens the port at the address. If there is none, it links a pseudo-terminal there."""

    def __init__(self, address: Address, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._protocol = protocol
        path = Path(address.host)
        self._echo = address.echo and not is_real(path)  # a pty stands in for the adapter too
        with ExitStack() as stack:
            line = (address.baud, address.line_parity, address.stopbits)
            self._descriptor = open_line(path, stack, *line)
            self._loop.add_reader(self._descriptor, self._receive)
            stack.callback(self._loop.remove_reader, self._descriptor)
            self._cleanup = stack.pop_all()
        protocol.connection_made(self)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        with suppress(OSError):  # as on a real line, what nobody takes is lost
            os.write(self._descriptor, data)

    def close(self) -> None:
        self._protocol.connection_lost(None)
        self._cleanup.close()

    def _receive(self) -> None:
        try:
            data = os.read(self._descriptor, 4096)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self.close()
            return
        if self._echo:
            self.write(data)
        self._protocol.data_received(data)
