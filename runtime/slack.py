"""Keeps another thread's Python out of the way of the ticks.

A tick lets go of the interpreter at each system call and at many of numpy's. A busy thread takes it
each time, and those waits add up to several periods of a fast loop.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from steadyhand.runtime.clock import NS_PER_S, Tick

_MARGIN_SHARE, _MOST_MARGIN_S = 0.3, 0.005  # before a tick, for the loop to wake and spin
_PATIENCE_S = 0.02  # the loop may have paused, have no slack, or want a lock that is held


class Slack:
    def __init__(self, period_s: float) -> None:
        margin_s = min(_MARGIN_SHARE * period_s, _MOST_MARGIN_S)
        self._length_ns = round((period_s - margin_s) * NS_PER_S)
        self._ends_ns = 0
        self._begun = threading.Event()

    def begin(self, tick: Tick) -> None:
        """The loop has done this tick's work."""
        self._ends_ns = tick.woke_ns - tick.lateness_ns + self._length_ns
        if not self._begun.is_set():
            self._begun.set()

    @contextmanager
    def confining(self) -> Iterator[None]:
        """Pause the calling thread at any call or return that falls outside slack time."""
        sys.setprofile(self._pause)
        try:
            yield
        finally:
            sys.setprofile(None)

    def _pause(self, *_: object) -> None:
        if time.monotonic_ns() >= self._ends_ns:
            self._begun.clear()
            if not self._begun.wait(_PATIENCE_S):
                self._ends_ns = time.monotonic_ns() + self._length_ns
