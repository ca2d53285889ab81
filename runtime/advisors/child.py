"""What every process that the loop spawns does first: `python -m ... SOCKET_FD PARENT_PID`."""

import ctypes
import os
import signal
import socket
import sys
from collections.abc import Iterator

from steadyhand.runtime.advisors.channel import Message, take_message

_PR_SET_PDEATHSIG = 1
NICENESS = 10


def step_back(niceness: int = NICENESS) -> socket.socket:
    """Die with the loop, never compete with it for a core, and return the channel to it."""
    descriptor, parent_pid = map(int, sys.argv[1:3])
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        sys.exit()
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    os.nice(niceness)
    os.set_inheritable(descriptor, False)
    # That signal spares our own children. Standard output is a socket to the loop, so a shell
    # that reads it sees the loop end, and can kill the whole group.
    os.posix_spawn("/bin/sh", ["sh", "-c", "read -r _ <&1; kill -s KILL 0"], {})
    return socket.socket(fileno=descriptor)


def messages(channel: socket.socket) -> Iterator[Message]:
    buffer = bytearray()
    while data := channel.recv(2**16):
        buffer += data
        while message := take_message(buffer):
            yield message
