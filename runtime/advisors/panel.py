"""All of a site's advisors, asked together so that they think at the same time."""

import logging
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from steadyhand.runtime.advisors.brief import Brief
from steadyhand.runtime.advisors.seat import FAULTS, Seat, State
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Advice, Plant, Transition
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.spaces import Observation

Memories = dict[tuple[str, str], bytes]
"""What advisors have saved, by the name of each and of its plugin."""

_PATIENCE_S = 1.0  # on the wall clock, control starts without an advisor that takes longer to build


class Panel:
    def __init__(self, briefs: Sequence[Brief], plant: Plant | None, *, lockstep: bool) -> None:
        self._lockstep = lockstep
        self._spawner = ThreadPoolExecutor(1, "advisor-spawner")
        self._earlier_faults = dict.fromkeys(FAULTS, 0)
        size = plant.action.low.size if plant else 0
        self._seats = [Seat(brief, size, self._spawner, lockstep) for brief in briefs]

    @classmethod
    def examine(cls, briefs: Sequence[Brief], plant: Plant | None) -> Problems:
        """Start each advisor once, and return all that is wrong with it."""
        seat_log = logging.getLogger(Seat.__module__)
        seat_log.disabled = True
        try:
            with closing(cls(briefs, plant, lockstep=True)) as panel:
                return panel.start_fully()
        finally:
            seat_log.disabled = False

    def start_fully(self) -> Problems:
        """Wait until each advisor is built, and count one that cannot be as a mistake."""
        problems = self.start(math.inf)
        for seat in self._seats:
            if seat.state is State.DOWN and not seat.problems:
                message = f"cannot start: {seat.excuse}. Mend it, or choose another."
                problems.add(f"advisors.{seat.name}", message)
        return problems

    def start(self, patience_s: float = _PATIENCE_S) -> Problems:
        """Wait for the advisors to start, and return the mistakes in their settings."""
        problems = Problems()
        for seat in self._seats:
            seat.await_start(math.inf if self._lockstep else patience_s)
            problems += (problem.under(f"advisors.{seat.name}") for problem in seat.problems)
        return problems

    def ask(
        self,
        tick: Tick,
        observation: Observation,
        transition: Transition | None,
        trials: Mapping[str, tuple[Observation, Transition | None]],
    ) -> None:
        for seat in self._seats:
            trial = trials.get(seat.name)
            seat.ask(tick, [(observation, transition), *([trial] if trial else [])])

    def collect(self) -> list[Advice]:
        """Return the advice that is usable by the deadline, in the site's order."""
        return [advice for seat in self._seats if (advice := seat.collect())]

    def silence(self) -> str:
        """Say why there is no advice."""
        return "; ".join(f"{seat.name}: {seat.excuse}" for seat in self._seats) or "no advisor"

    def faults(self) -> dict[str, int]:
        return {
            kind: earlier + sum(seat.faults[kind] for seat in self._seats)
            for kind, earlier in self._earlier_faults.items()
        }

    def succeed(self, earlier: "Panel") -> None:
        """Count on from the faults of the panel that a reload replaces."""
        self._earlier_faults = earlier.faults()

    def remember(self, memories: Memories) -> None:
        for seat in self._seats:
            seat.remember(memories.get(seat.key, b""))

    def learnt(self, deadline_ns: int = 0) -> Memories:
        """Return the memories that are new since the last call. With a deadline, ask for them."""
        news = {}
        for seat in self._seats:
            if deadline_ns:
                seat.await_memory(deadline_ns)
            if seat.has_learnt and seat.memory is not None:
                news[seat.key], seat.has_learnt = seat.memory, False
        return news

    def close(self) -> None:
        for seat in self._seats:
            seat.close()
        self._spawner.shutdown()
