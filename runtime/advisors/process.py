"""An advisor's or a sink's process, seen from the loop. Nothing here blocks past a deadline."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from steadyhand.runtime.advisors.channel import Message, take_message
from steadyhand.runtime.advisors.readable import Readable
from steadyhand.runtime.clock import NS_PER_S

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CHUNK = 2**16
_RETRY_SEND_NS = 1_000_000
_WORKER = "steadyhand.runtime.advisors.worker"


class GoneError(Exception):
    """The process ended, or broke the protocol."""


class Process:
    """Spawned and reaped on `spawner`, whose one thread must last: the child dies with it."""

    def __init__(
        self, spawner: Executor, on_print: Callable[[bytes], None], worker: str = _WORKER
    ) -> None:
        self._spawner = spawner
        self._on_print = on_print
        self._channel, their_channel = socket.socketpair()
        self._prints, their_prints = socket.socketpair()
        self._channel.setblocking(False)
        self._readable = Readable([self._prints.fileno(), self._channel.fileno()])
        self._incoming = bytearray()
        self._outgoing = bytearray()
        self._child = spawner.submit(_spawn, worker, their_channel, their_prints)

    @property
    def backlog(self) -> int:
        """Bytes that the channel has not yet taken."""
        return len(self._outgoing)

    def queue(self, data: bytes) -> None:
        """Keep `data` for the next `send` or `receive`, which saves a system call."""
        self._outgoing += data

    def send(self, data: bytes) -> None:
        self._outgoing += data
        self._flush()

    def receive(self, deadline_ns: int) -> Message | None:
        """Return the next message, or None once the monotonic deadline has passed."""
        expired = False
        try:
            while not (message := take_message(self._incoming)) and not expired:
                left_ns = deadline_ns - time.monotonic_ns()
                expired = left_ns <= 0
                self._exchange(left_ns)
        except ValueError as error:
            raise GoneError(str(error)) from None
        return message

    def kill(self) -> None:
        self._spawner.submit(self._reap)

    def _exchange(self, wait_ns: int) -> None:
        longest_ns = _RETRY_SEND_NS if self._outgoing else NS_PER_S
        for descriptor in self._readable.wait(min(max(0, wait_ns), longest_ns)):
            if descriptor == self._channel.fileno():
                self._take_reply()
            elif printed := self._prints.recv(_CHUNK):
                self._on_print(printed)
            else:
                self._readable.forget(descriptor)
        if self._outgoing:
            self._flush()

    def _take_reply(self) -> None:
        try:
            data = self._channel.recv(_CHUNK)
        except ConnectionError:
            data = b""
        if not data:
            raise GoneError("its process ended")
        self._incoming += data

    def _flush(self) -> None:
        try:
            del self._outgoing[: self._channel.send(self._outgoing)]
        except (BlockingIOError, ConnectionError):
            return  # if it has gone, the next read says so

    def _reap(self) -> None:
        with self._channel, self._prints:
            child = self._child.result()
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def _spawn(worker: str, channel: socket.socket, prints: socket.socket) -> "subprocess.Popen[bytes]":
    with channel, prints:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", worker, str(channel.fileno()), str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=prints.fileno(),
            stderr=prints.fileno(),
            pass_fds=[channel.fileno()],
            env=os.environ | ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the loop, which then stops it
        )
