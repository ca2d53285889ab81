"""An event loop on simulated time, for drivers and emulated devices to share.

The drivers run unchanged, over real sockets. Timeouts, pacing and watchdogs take no real time:
whenever nothing is on its way through the kernel, the clock jumps to the next timer.
"""

import asyncio
import math
import selectors
from collections.abc import Callable, Coroutine
from typing import Any

from steadyhand.hal.background import Background, Result

_PATIENCE_S = 5.0  # of real time, for the kernel to pass on what was sent


class _Selector(selectors.DefaultSelector):
    def __init__(self, in_transit: Callable[[], bool]) -> None:
        super().__init__()
        self._in_transit = in_transit
        self.now = self.horizon = 0.0
        self.reached: asyncio.Future[None] | None = None

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready = super().select(0)
        if ready or timeout == 0:
            return ready
        if self._in_transit() and (ready := super().select(_PATIENCE_S)):
            return ready
        if timeout is not None and self.now + timeout <= self.horizon + 1e-7:
            self.now += timeout
        elif self.reached:
            self.now = max(self.now, self.horizon)
            self.reached.set_result(None)
            self.reached = None
        else:
            return super().select(None)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, selector: _Selector) -> None:
        super().__init__(selector)
        self._timeline = selector
        self._clock_resolution = 1e-6  # after months, a float no longer holds a nanosecond

    def time(self) -> float:
        return self._timeline.now


class Timeline(Background):
    """Time stands still except in `wait` and `run_until`."""

    def __init__(self, in_transit: Callable[[], bool]) -> None:
        self._selector = _Selector(in_transit)
        super().__init__(_Loop(self._selector))

    def wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Run `work`, for as much simulated time as it takes."""

        async def freely() -> Result:
            self._selector.horizon = math.inf
            try:
                return await work
            finally:
                self._selector.horizon = self._selector.now

        return super().wait(freely())

    def run_until(self, time: float, then: Callable[[], None] | None = None) -> None:
        """Do all that is due by `time`; after that `then`, and all that follows from it at once."""

        async def reach() -> None:
            self._selector.horizon = time
            self._selector.reached = self.loop.create_future()
            await self._selector.reached

        async def run() -> None:
            await reach()
            if then:
                then()
                await reach()

        super().wait(run())
