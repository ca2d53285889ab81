"""Ticks on a fixed grid of integer nanoseconds, in real or simulated time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

NS_PER_S = 1_000_000_000
_LONGEST_SLEEP_NS = 50_000_000  # how long a request to stop can go unnoticed


@dataclass(frozen=True, slots=True)
class Tick:
    """A moment at which the loop reads its equipment."""

    index: int
    elapsed_s: float
    """Since the start, on a clock that never jumps."""
    time: float
    """Unix time."""
    woke_ns: int
    """The machine's monotonic clock, even in simulated time."""
    lateness_ns: int = 0


def next_slot(elapsed_ns: int, period_ns: int) -> int:
    """Return the index of the first slot after `elapsed_ns`."""
    return elapsed_ns // period_ns + 1


def ticks_in(duration_s: float, period_ns: int) -> int:
    """Return how many slots begin within a duration."""
    return -(-round(duration_s * NS_PER_S) // period_ns)


class Clock(Protocol):
    period_ns: int
    lockstep: bool
    """Whether time stands still while the loop works, so that it can wait for advisors."""

    def following(self, index: int) -> int:
        """Return the next slot that can still be met. Those between are overruns."""

    def wait(self, index: int, offset_ns: int = 0) -> Tick:
        """Return at `offset_ns` into the slot, or at once after `stop`."""

    def stop(self) -> None:
        """End all waiting. Safe in a signal handler."""


class VirtualClock(Clock):
    """Simulated time: every slot is met, at once."""

    lockstep = True

    def __init__(self, period_ns: int, start_time: float) -> None:
        self.period_ns = period_ns
        self._start_time = start_time

    def following(self, index: int) -> int:
        return index + 1

    def wait(self, index: int, offset_ns: int = 0) -> Tick:
        elapsed_s = (index * self.period_ns + offset_ns) / NS_PER_S
        return Tick(index, elapsed_s, self._start_time + elapsed_s, time.monotonic_ns())

    def stop(self) -> None:
        return


class RealClock(Clock):
    """The machine's monotonic clock, with the grid anchored at the first wait.

    Ticks carry the wall clock's time, or count on from `start_time` if one is given. The last
    `spin_ns` of a wait are spun, since a sleep ends late. `idle` is offered the time before that.
    """

    lockstep = False

    def __init__(
        self,
        period_ns: int,
        start_time: float | None = None,
        *,
        spin_ns: int = 0,
        idle: Callable[[int], None] = lambda slack_ns: None,
    ) -> None:
        self.period_ns = period_ns
        self._spin_ns = spin_ns
        self._idle = idle
        self._start_time = start_time
        self._start_ns = 0
        self._stopped = False

    def following(self, index: int) -> int:
        if index < 0:
            return 0
        return max(index + 1, next_slot(time.monotonic_ns() - self._start_ns, self.period_ns))

    def wait(self, index: int, offset_ns: int = 0) -> Tick:
        self._start_ns = self._start_ns or time.monotonic_ns()
        due_ns = self._start_ns + index * self.period_ns + offset_ns
        self._sleep_until(due_ns - self._spin_ns)
        while (now_ns := time.monotonic_ns()) < due_ns and not self._stopped:
            pass
        lateness_ns = max(0, now_ns - due_ns)
        # A wake-up that is whole periods late belongs to the slot in which it fell.
        index += lateness_ns // self.period_ns
        elapsed_s = (now_ns - self._start_ns) / NS_PER_S
        unix_s = time.time() if self._start_time is None else self._start_time + elapsed_s
        return Tick(index, elapsed_s, unix_s, now_ns, lateness_ns)

    def stop(self) -> None:
        self._stopped = True

    def _sleep_until(self, wake_ns: int) -> None:
        while not self._stopped:
            self._idle(wake_ns - time.monotonic_ns())
            if (left_ns := wake_ns - time.monotonic_ns()) <= 0:
                return
            time.sleep(min(left_ns, _LONGEST_SLEEP_NS) / NS_PER_S)
            if left_ns <= _LONGEST_SLEEP_NS:
                return
