"""Everything that leaves a session other than commands: news for sinks, and the recording."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

from steadyhand.runtime.advisors.panel import Memories, Panel
from steadyhand.runtime.clock import NS_PER_S, Tick
from steadyhand.runtime.contracts import Outcome
from steadyhand.runtime.cycle import Cycle, Record
from steadyhand.runtime.desk import Order
from steadyhand.runtime.recording.keeper import NAME, Keeper
from steadyhand.runtime.recording.restart import Legacy, forfeit
from steadyhand.runtime.recording.runs import Kind
from steadyhand.runtime.reload import Parts
from steadyhand.runtime.sinks.feed import Feed
from steadyhand.runtime.sinks.frames import Packer
from steadyhand.runtime.sinks.outlet import Charter, charters_for
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.wiring import Wiring

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site


class Journal:
    """With no sink and no recording it does nothing, at no cost."""

    _advisors: Panel

    def __init__(self, site: "Site", wiring: Wiring, record: Path | None) -> None:
        self.has_readers = bool(site.sinks or record)
        self._site = site
        self._wiring = wiring
        self._keeper = Keeper(site, record, _kind(wiring)) if record else None
        self._feed: Feed | None = None
        self._packer = Packer()
        self._memories: Memories = {}
        self._cycle: Cycle | None = None
        """None before the run begins, and once its last state has been taken."""
        self._tick: Tick | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """An exception may have come in mid-tick, so the state is then left as after a crash."""
        with self._cleanup:
            if self._keeper and self._keeper.begun and kind is None:
                self.end(booked=False)
                self._keeper.remember(self._advisors.learnt(time.monotonic_ns() + NS_PER_S))
                self._keeper.flush()

    def open(
        self, submit: Callable[[Order], None], summarise: Callable[[], Summary], advisors: Panel
    ) -> Legacy:
        """Start the sinks, and return what the recording leaves to this run."""
        legacy = Legacy()
        if self._keeper:
            legacy = self._cleanup.enter_context(closing(self._keeper)).take_over()
        self._memories = dict(legacy.memories)
        self._seat(advisors)
        if self.has_readers:
            feed = Feed(self._charters(), submit, summarise, self._wiring.clock)
            self._feed = self._cleanup.enter_context(closing(feed))
        return legacy

    def forfeit(self, why: str) -> Legacy:
        assert self._keeper is not None
        return forfeit(self._keeper.path, why)

    def begin(self, cycle: Cycle) -> None:
        """Just before the first tick."""
        if self._keeper and self._feed:
            if not self._keeper.begin(self._feed.outlets[-1]):
                cycle.restart(math.inf)
            self._cycle = cycle
            self._checkpoint()

    def listen(self, tick: Tick) -> None:
        if self._feed:
            self._feed.listen(tick)

    def publish(self, record: Record, outcome: Outcome, budget: Mapping[str, float] | None) -> None:
        assert self._feed is not None
        self._tick = record.tick
        self._feed.publish(record.tick, self._packer.pack(record, outcome, budget))
        if self._keeper:
            if self._keeper.is_due(self._packer.serial):
                self._checkpoint()
            if news := self._advisors.learnt():
                self._memories |= news
                self._keeper.remember(news)
            self._keeper.work(record.tick)

    def reload(self, parts: Parts, cycle: Cycle) -> None:
        self._site = parts.site
        self._memories |= self._advisors.learnt()
        self._seat(parts.advisors)
        if self._keeper:
            self._keeper.reload(parts.site, parts.description)
            self._cycle = cycle
            self._checkpoint()
        if self._feed:
            for outlet, charter in zip(self._feed.outlets, self._charters(), strict=True):
                outlet.recharter(charter)

    def end(self, *, booked: bool) -> None:
        """Take the last state. Unless the last action is `booked`, the next run pays for it."""
        unbooked_s = 0.0
        if self._tick and not booked:
            unbooked_s = (time.monotonic_ns() - self._tick.woke_ns) / NS_PER_S
        self._checkpoint(unbooked_s)
        self._cycle = None

    def figures(self) -> Summary:
        figures: Summary = {"dropped": self._feed.dropped()} if self._feed else {}
        return figures | ({"recording": str(self._keeper.path)} if self._keeper else {})

    def _seat(self, advisors: Panel) -> None:
        """Saving goes by the wall clock, so it would keep a seed from giving one result."""
        self._advisors = advisors
        if not self._wiring.clock.lockstep:
            advisors.remember(self._memories)

    def _checkpoint(self, unbooked_s: float | None = None) -> None:
        if self._keeper and self._cycle:
            elapsed_s = self._tick.elapsed_s if self._tick else 0.0
            self._keeper.checkpoint(self._cycle.save, self._packer.serial, elapsed_s, unbooked_s)

    def _charters(self) -> list[Charter]:
        sinks = self._site.sinks | ({NAME: self._keeper.recorder()} if self._keeper else {})
        return charters_for(self._site, sinks, self._wiring.observing)


def _kind(wiring: Wiring) -> Kind:
    if wiring.clock.lockstep:
        return "sim"
    return "observe" if wiring.observing else "simulator" if wiring.simulator else "devices"
