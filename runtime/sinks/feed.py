"""Hands each tick, each log line and the running totals to every sink, without waiting."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from steadyhand.runtime.advisors.channel import frame
from steadyhand.runtime.clock import NS_PER_S, Clock, Tick
from steadyhand.runtime.desk import Order
from steadyhand.runtime.sinks.contract import Event
from steadyhand.runtime.sinks.outlet import Charter, News, Outlet
from steadyhand.runtime.summary import Summary

_BATCH_NS = 20_000_000  # a fast loop pays for a system call no more often than this
_SMALL_FRAME_BYTES = 2**16  # a pipe takes a few of these at once
_MOST_EVENTS = 1000  # between two ticks
_LONGEST_EVENT = 4000
_CLOSING_NS = 5 * NS_PER_S


class Listener(logging.Handler):
    """Keeps what any thread logs, until the loop passes it on."""

    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.lines: deque[tuple[str, str, str]] = deque(maxlen=_MOST_EVENTS)
        self._logger = logging.getLogger("steadyhand")
        self._level_before = self._logger.level
        self._logger.setLevel(min(logging.INFO, self._logger.getEffectiveLevel()))
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        source = record.name.rpartition(".")[2]
        self.lines.append((record.levelname.lower(), source, self.format(record)[:_LONGEST_EVENT]))

    def detach(self) -> None:
        self._logger.removeHandler(self)
        self._logger.setLevel(self._level_before)


class Feed:
    def __init__(
        self,
        charters: Sequence[Charter],
        submit: Callable[[Order], None],
        summarise: Callable[[], Summary],
        clock: Clock,
    ) -> None:
        self._listener = Listener()
        self._summarise = summarise
        self._summary_gap_ns = max(NS_PER_S - clock.period_ns, NS_PER_S // 2)
        self._slack_ns = 0 if clock.lockstep else min(clock.period_ns // 4, NS_PER_S)
        self._spawner = ThreadPoolExecutor(1, "sink-spawner")
        self.outlets = [Outlet(each, self._spawner, submit, clock.lockstep) for each in charters]
        self._tick = Tick(0, 0.0, time.time(), 0)
        self._exchange_ns = self._summary_ns = 0

    def listen(self, tick: Tick) -> None:
        """Before a tick, fetch the orders that have come."""
        if tick.woke_ns >= self._exchange_ns:
            for outlet in self.outlets:
                outlet.exchange()

    def publish(self, tick: Tick, packed: bytes) -> None:
        self._tick = tick
        self._offer(News.FRAME, packed)
        self._pass_on_events()
        if tick.woke_ns >= self._summary_ns:
            self._summary_ns = tick.woke_ns + self._summary_gap_ns
            self._call("summary", self._summarise())
        if tick.woke_ns >= self._exchange_ns:
            self._exchange_ns = tick.woke_ns + _BATCH_NS
            for outlet in self.outlets:
                outlet.exchange()
        if len(packed) > _SMALL_FRAME_BYTES:
            # One write a tick would fall behind for good. The tick's action has been sent by now.
            for turn, outlet in enumerate(self.outlets, start=1):
                outlet.drain(tick.woke_ns + self._slack_ns * turn // len(self.outlets))

    def dropped(self) -> dict[str, int]:
        return {outlet.name: outlet.dropped for outlet in self.outlets}

    def close(self) -> None:
        try:
            self._pass_on_events()
            if self._summary_ns:
                self._call("summary", self._summarise())
            for outlet in self.outlets:
                outlet.ask_to_close()
            deadline_ns = time.monotonic_ns() + _CLOSING_NS
            for outlet in self.outlets:
                outlet.await_close(deadline_ns)
        finally:
            self._listener.detach()
            self._spawner.shutdown()

    def _pass_on_events(self) -> None:
        for _ in range(len(self._listener.lines)):
            line = self._listener.lines.popleft()
            self._call("event", Event(self._tick.time, self._tick.index, *line))

    def _call(self, method: str, argument: object) -> None:
        self._offer(News.CALL, pickle.dumps((method, argument)))

    def _offer(self, kind: News, body: bytes) -> None:
        message = frame(kind, body=body)
        for outlet in self.outlets:
            outlet.offer(kind, message)
