"""The emulated devices' end of a serial line: a real port, or a new pseudo-terminal."""

import os
import tty
from contextlib import ExitStack
from pathlib import Path

import serial


def is_real(path: Path) -> bool:
    return path.exists() or path.is_relative_to("/dev")


def open_line(path: Path, stack: ExitStack, baud: int, parity: str = "N", stopbits: int = 1) -> int:
    """Open the port at `path`, or link a pseudo-terminal there if there is none.

    Return a descriptor that never blocks, and that `stack` closes.
    """
    if not is_real(path):
        return _link_terminal(path, stack)
    port = serial.Serial(
        str(path),
        baud,
        parity=parity,
        stopbits=stopbits,
        timeout=0,
        write_timeout=1,
        exclusive=True,
    )
    return int(stack.enter_context(port).fileno())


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
