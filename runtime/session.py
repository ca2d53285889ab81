"""A running loop: the cycle on its clock, from the first tick to a safe stop."""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.chain import Chain
from steadyhand.runtime.clock import NS_PER_S, Tick, ticks_in
from steadyhand.runtime.contracts import Outcome
from steadyhand.runtime.cycle import Cycle, Record, Sensed
from steadyhand.runtime.desk import Desk
from steadyhand.runtime.equipment import Handover
from steadyhand.runtime.journal import Journal
from steadyhand.runtime.policies import Trusted, call_optional
from steadyhand.runtime.recording.restart import Legacy
from steadyhand.runtime.reload import Parts, Reloader
from steadyhand.runtime.spaces import Observation
from steadyhand.runtime.summary import Summary, Totals
from steadyhand.runtime.wiring import Wiring

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

log = logging.getLogger(__name__)

Watcher = Callable[[Record], None]

_FIRST_PAUSE_NS = NS_PER_S // 4  # then doubling, between the steps of a handover
_SINKS_START_NS = 30 * NS_PER_S


class Session:
    """Made by `Site.open`. Leaving its `with` block makes every device safe."""

    _cycle: Cycle

    def __init__(
        self,
        site: "Site",
        wiring: Wiring,
        record: Path | None = None,
        advisors: Panel | None = None,
    ) -> None:
        self.site = site
        self.simulator = wiring.simulator
        self.desk = Desk(site.plant)
        """Takes holds and entries, from sinks or from the caller."""
        self._wiring = wiring
        self._clock = wiring.clock
        self._tally = site.plant.tally()
        self._totals = Totals()
        self._reloader: Reloader | None = None
        self._last_outcome: Outcome | None = None
        self._looked: tuple[Tick, Sensed] | None = None
        self._slot = -1
        self._first_tick = 0
        self._stopped = False
        with ExitStack() as stack:
            # Advisors first: a mistake in their settings must be found before a device is touched.
            lockstep = wiring.clock.lockstep
            self._advisors = advisors or Panel(site.advisors, site.plant, lockstep=lockstep)
            stack.callback(lambda: self._advisors.close())
            self._journal = stack.enter_context(Journal(site, wiring, record))
            legacy = self._journal.open(self.desk.submit, self.summary, self._advisors)
            self._advisors.start().raise_any(str(site.path))
            self.equipment = wiring.connect()
            stack.callback(self._make_safe)
            self._handover = Handover(self.equipment, site.plant.readings, wiring.interlock)
            self._carry_on(legacy)
            self._journal.begin(self._cycle)
            if not wiring.clock.lockstep:
                self._reloader = stack.enter_context(closing(Reloader(site)))
            if wiring.realtime:  # last, so that no other thread or process inherits it
                stack.enter_context(wiring.realtime)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._cleanup.__exit__(kind, error, traceback)

    def look(self) -> Observation:
        """Wait for the next tick and return what advisors will see of it. `step` finishes it."""
        if self._looked is None:
            tick = self._wait(self._clock.following(self._slot))
            self._looked = tick, self._cycle.sense(self._numbered(tick))
        return self._looked[1][1]

    def step(self) -> Record:
        """Wait for the next tick and run it."""
        if looked := self._looked:
            self._looked = None
            return self._run(*looked)
        return self._run(self._wait(self._clock.following(self._slot)))

    def run(self, duration_s: float | None = None, watch: Watcher | None = None) -> Summary:
        """Run until `duration_s` after the start, or until stopped, and close the books.

        A simulated plant that diverges ends the run too.
        """
        last, early_ns, period_ns = math.inf, 0, self._clock.period_ns
        if duration_s is not None:
            last = ticks_in(duration_s, period_ns)
            if period_ns > NS_PER_S and not self._clock.lockstep:  # too long to wait out
                early_ns = last * period_ns - round(duration_s * NS_PER_S)
        while True:
            slot = int(min(self._clock.following(self._slot), last))
            tick = self._wait(slot, early_ns if slot == last else 0)
            if self._stopped or tick.index >= last:
                break
            record = self._run(tick)
            if watch:
                watch(record)
            if getattr(self.simulator, "diverged", False):
                return self.summary()
        self._close_books(self._numbered(tick), early=self._stopped or early_ns > 0)
        return self.summary()

    def stop(self) -> None:
        """Make `run` return before its next tick. Safe in a signal handler or another thread."""
        self._stopped = True
        self._clock.stop()

    def reload(self) -> None:
        """Read the site file again, and take up its advisors and prices at some later tick.

        Safe in a signal handler or another thread. It does nothing in simulated time.
        """
        if self._reloader:
            self._reloader.request()

    def summary(self) -> Summary:
        """Return the totals so far. Only after closing do they count every dropped record."""
        summary = self._totals.summary(self._outcome(), self._budget(), self._advisors.faults())
        if self._wiring.realtime:
            summary["realtime"] = self._wiring.realtime.granted
        return summary | self._journal.figures()

    def _wait(self, slot: int, early_ns: int = 0) -> Tick:
        """Finish the last tick's handover if there is time. Wait until `early_ns` before `slot`."""
        room_ns = self._clock.period_ns - early_ns
        pause_ns = 0 if self.simulator and self.simulator.instant else _FIRST_PAUSE_NS
        while self._handover.pending and pause_ns < room_ns and not self._stopped:
            moment = self._numbered(self._clock.wait(self._slot, pause_ns))
            self._cycle.applied = self._handover.resume(moment)
            pause_ns = max(2 * pause_ns, _FIRST_PAUSE_NS)
        if self._slot == 0 and room_ns > NS_PER_S and not self._clock.lockstep:
            self._hear_sinks_start(min(room_ns - NS_PER_S, _SINKS_START_NS))
        return self._clock.wait(slot, -early_ns)

    def _hear_sinks_start(self, within_ns: int) -> None:
        """A slow site would else tell of its dashboard, or of a port in use, a period late."""
        for pause_ns in range(_FIRST_PAUSE_NS, within_ns, _FIRST_PAUSE_NS):
            self._journal.listen(self._clock.wait(self._slot, pause_ns))

    def _run(self, tick: Tick, sensed: Sensed | None = None) -> Record:
        self._slot, tick = tick.index, self._numbered(tick)
        self._journal.listen(tick)
        record = self._cycle.run(tick, sensed)
        self._totals.add(record)
        if not self.simulator:
            self._tally.add(record.readings, record.observation, record.applied)
        if self._journal.has_readers:
            self._journal.publish(record, self._outcome(), self._budget())
        if self._reloader:
            if self._reloader.ready:
                self._swap_in(self._reloader, self._reloader.ready)
            self._reloader.slack.begin(tick)
        return record

    def _close_books(self, tick: Tick, *, early: bool) -> None:
        """Book the last action. A stop may have cut its period short, by too much to book it so."""
        cut_short = early and self._clock.period_ns > NS_PER_S
        if cut_short:
            self._journal.end(booked=False)
        readings, observation, _ = self._cycle.sense(tick)
        if not self.simulator:
            self._tally.add(readings, observation, self._cycle.applied)
        if not cut_short:
            self._journal.end(booked=True)

    def _numbered(self, tick: Tick) -> Tick:
        """Ticks measure durations, so after a restart they count on, through the time stopped."""
        if not self._first_tick:
            return tick
        index = self._first_tick + tick.index
        return Tick(index, tick.elapsed_s, tick.time, tick.woke_ns, tick.lateness_ns)

    def _carry_on(self, legacy: Legacy) -> None:
        site = self.site
        self._cycle = self._assemble(site, site.make_controller(), site.make_combiner())
        try:
            if legacy.state:
                self._cycle.restore(legacy.state)
        except Exception as error:
            self._carry_on(self._journal.forfeit(f"it does not fit this site ({error!r})"))
            return
        if legacy.state or legacy.lost_s:
            self._cycle.restart(legacy.lost_s)
        if last := self._cycle.observation:
            self._first_tick = last.tick + max(1, round(legacy.age_s / site.settings.period))

    def _swap_in(self, reloader: Reloader, parts: Parts) -> None:
        try:
            cycle = self._assemble(parts.site, parts.controller, parts.combiner, parts.advisors)
            cycle.restore(self._cycle.save())
        except Exception:
            log.exception("The state does not fit the reloaded site, so nothing changes.")
            reloader.finish(parts.advisors, self.site)
            return
        self._journal.reload(parts, cycle)
        parts.advisors.succeed(self._advisors)
        reloader.finish(self._advisors, parts.site)
        self.site, self._advisors, self._cycle = parts.site, parts.advisors, cycle
        self.desk.adopt(self.site.plant)
        call_optional(self.simulator, "reload", self.site.plant)
        log.info("Reloaded the advisors and prices.")

    def _assemble(
        self, site: "Site", controller: Trusted, combiner: Chain, advisors: Panel | None = None
    ) -> Cycle:
        parts = (controller, advisors or self._advisors, combiner, self.desk)
        return Cycle(site.plant, self._handover, *parts, observing=self._wiring.observing)

    def _make_safe(self) -> None:
        last = self._cycle.observation if hasattr(self, "_cycle") else None
        try:
            self._last_outcome = self._outcome()  # what the stop itself does is not the run's
        finally:
            self.equipment.close(self.site.plant.safe(last))

    def _outcome(self) -> Outcome:
        return self._last_outcome or (self.simulator or self._tally).outcome()

    def _budget(self) -> Mapping[str, float] | None:
        return self._cycle.combiner.budget()
