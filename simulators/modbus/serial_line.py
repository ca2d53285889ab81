"""The emulated devices' end of a serial line: a real port, or a new pseudo-terminal."""

import asyncio
import os
import tty
from contextlib import ExitStack, suppress
from pathlib import Path

import serial

from steadyhand.hal.modbus.address import Address


class SerialLine(asyncio.WriteTransport):
    """Opens the port at the address. If there is none, it links a pseudo-terminal there."""

    def __init__(self, address: Address, protocol: asyncio.Protocol) -> None:
        super().__init__()
        self._loop = asyncio.get_running_loop()
        self._protocol = protocol
        self._echo = False
        path = Path(address.host)
        with ExitStack() as stack:
            if path.exists() or path.is_relative_to("/dev"):
                port = serial.Serial(
                    address.host,
                    address.baud,
                    parity=address.line_parity,
                    stopbits=address.stopbits,
                    timeout=0,
                    write_timeout=1,
                    exclusive=True,
                )
                self._descriptor = stack.enter_context(port).fileno()
            else:
                self._descriptor = _link_terminal(path, stack)
                self._echo = address.echo  # it stands in for the adapter too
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


def _link_terminal(path: Path, stack: ExitStack) -> int:
    ours, theirs = os.openpty()
    # Their end stays open here too, or ours would hang up each time that a client leaves.
    stack.callback(os.close, ours)
    stack.callback(os.close, theirs)
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    if path.is_symlink() and path.readlink().is_relative_to("/dev/pts"):
        path.unlink()  # left by a server that was killed
    path.symlink_to(os.ttyname(theirs))
    stack.callback(path.unlink, missing_ok=True)
    return ours
