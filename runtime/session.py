"""A running loop: the cycle on its clock, from the first tick to a safe stop."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from types import TracebackType
from typing import TYPE_CHECKING, Self

from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.clock import NS_PER_S, Tick
from steadyhand.runtime.cycle import Cycle, Record
from steadyhand.runtime.desk import Desk
from steadyhand.runtime.equipment import Handover
from steadyhand.runtime.sinks.feed import Feed
from steadyhand.runtime.sinks.frames import Packer
from steadyhand.runtime.sinks.outlet import charters_for
from steadyhand.runtime.summary import Summary, Totals
from steadyhand.runtime.wiring import Wiring

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

Watcher = Callable[[Record], None]

_FIRST_PAUSE_NS = NS_PER_S // 4  # then doubling, between the steps of a handover


class Session:
    """Made by `Site.open`. Leaving its `with` block makes every device safe."""

    def __init__(self, site: "Site", wiring: Wiring) -> None:
        self.site = site
        self.simulator = wiring.simulator
        self.desk = Desk(site.plant)
        """Takes holds and entries, from sinks or from the caller."""
        self._clock = wiring.clock
        self._tally = site.plant.tally()
        self._totals = Totals()
        self._combiner = site.make_combiner()
        self._packer = Packer()
        self._feed: Feed | None = None
        self._index = -1
        self._stopped = False
        controller, lockstep = site.make_controller(), wiring.clock.lockstep
        with ExitStack() as stack:
            # Advisors first: a mistake in their settings must be found before a device is touched.
            self._advisors = Panel(site.advisors, site.plant, lockstep=lockstep)
            stack.callback(self._advisors.close)
            if charters := charters_for(site, site.sinks, wiring.observing):
                self._feed = Feed(charters, self.desk.submit, self.summary, lockstep=lockstep)
                stack.callback(self._feed.close)
            self._advisors.start().raise_any(str(site.path))
            self.equipment = wiring.connect()
            self._handover = Handover(self.equipment, site.plant.readings, wiring.interlock)
            self._cycle = Cycle(
                site.plant,
                self._handover,
                controller,
                self._advisors,
                self._combiner,
                self.desk,
                observing=wiring.observing,
            )
            stack.callback(lambda: self.equipment.close(site.plant.safe(self._cycle.observation)))
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._cleanup.close()

    def step(self) -> Record:
        """Wait for the next tick and run it."""
        return self._run(self._wait(self._clock.following(self._index)))

    def run(self, duration_s: float | None = None, watch: Watcher | None = None) -> Summary:
        """Run until `duration_s` after the start, or until stopped, and close the books."""
        last = math.inf
        if duration_s is not None:
            last = -(-round(duration_s * NS_PER_S) // self._clock.period_ns)
        while True:
            tick = self._wait(int(min(self._clock.following(self._index), last)))
            if self._stopped or tick.index >= last:
                break
            record = self._run(tick)
            if watch:
                watch(record)
        readings, observation, _ = self._cycle.sense(tick)
        if not self.simulator:
            self._tally.add(readings, observation, self._cycle.applied)
        return self.summary()

    def stop(self) -> None:
        """Make `run` return before its next tick. Safe in a signal handler or another thread."""
        self._stopped = True
        self._clock.stop()

    def summary(self) -> Summary:
        outcome = (self.simulator or self._tally).outcome()
        summary = self._totals.summary(outcome, self._combiner.budget(), self._advisors.faults())
        return summary | ({"dropped": self._feed.dropped()} if self._feed else {})

    def _wait(self, index: int) -> Tick:
        """Finish the last tick's handover if there is time, then wait for slot `index`."""
        pause_ns = 0 if self.simulator and self.simulator.instant else _FIRST_PAUSE_NS
        while self._handover.pending and pause_ns < self._clock.period_ns and not self._stopped:
            self._cycle.resume(self._clock.wait(self._index, pause_ns))
            pause_ns = max(2 * pause_ns, _FIRST_PAUSE_NS)
        return self._clock.wait(index)

    def _run(self, tick: Tick) -> Record:
        self._index = tick.index
        if self._feed:
            self._feed.listen(tick)
        record = self._cycle.run(tick)
        self._totals.add(record)
        if not self.simulator:
            self._tally.add(record.readings, record.observation, record.applied)
        if self._feed:
            outcome = (self.simulator or self._tally).outcome()
            self._feed.publish(tick, self._packer.pack(record, outcome, self._combiner.budget()))
        return record
