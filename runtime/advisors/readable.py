"""Waits for sockets to the nanosecond, through `ppoll`.

Python's `poll` counts in milliseconds, which is a whole period at 1 kHz, and its `select` refuses
the high descriptors that a large site has.
"""

import ctypes
import select
from collections.abc import Sequence

from steadyhand.runtime.clock import NS_PER_S

_ppoll = ctypes.CDLL(None).ppoll


class _PollFd(ctypes.Structure):
    _fields_ = (("fd", ctypes.c_int), ("events", ctypes.c_short), ("revents", ctypes.c_short))


class Readable:
    def __init__(self, descriptors: Sequence[int]) -> None:
        entries = [_PollFd(descriptor, select.POLLIN, 0) for descriptor in descriptors]
        self._array = (_PollFd * len(entries))(*entries)
        self._entries = list(self._array)
        self._count = ctypes.c_ulong(len(descriptors))
        self._timeout = (ctypes.c_long * 2)()

    def wait(self, wait_ns: int) -> list[int]:
        """Return the descriptors that can be read or have hung up, in their order.

        There are none once the time has passed, or if a signal came.
        """
        self._timeout[0], self._timeout[1] = divmod(wait_ns, NS_PER_S)
        if _ppoll(self._array, self._count, self._timeout, None) <= 0:
            return []
        return [entry.fd for entry in self._entries if entry.revents]

    def forget(self, descriptor: int) -> None:
        for entry in self._entries:
            if entry.fd == descriptor:
                entry.fd = -1
