"""One tick: read, propose, combine, project, write. It is the same in every kind of run."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from steadyhand.runtime.alarms import Alarms
from steadyhand.runtime.chain import Chain
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Advice, Decision, Plant, Transition
from steadyhand.runtime.desk import Desk, Hold, Order
from steadyhand.runtime.policies import Trusted
from steadyhand.runtime.spaces import Action, Observation, Readings
from steadyhand.runtime.state import Stateful

log = logging.getLogger(__name__)

Sensed = tuple[Readings, Observation, Transition | None]

_HELD = "an operator holds it there"


class Mode(StrEnum):
    ADVISED = "advised"
    TRUSTED = "trusted"
    SAFE = "safe"
    OBSERVE = "observe"


@dataclass(frozen=True, slots=True)
class Record:
    """Everything that one tick saw and did."""

    tick: Tick
    readings: Readings
    """With any entries laid over them."""
    orders: Sequence[Order]
    hold: Hold
    standing: Action
    """What the equipment had last been sent when the tick began."""
    observation: Observation
    trusted: Action
    advice: Sequence[Advice]
    action: Action
    """The decision after projection."""
    applied: Action
    """What was sent at once; an interlock may release the rest before the next tick."""
    mode: Mode
    reason: str | None
    """Why advice was changed or not used."""
    alarms: Mapping[str, str]
    work_ns: int


class Port(Protocol):
    """Equipment behind its interlock, or a recording of that."""

    def read(self, tick: Tick) -> Readings: ...

    def write(self, observation: Observation, action: Action) -> Action:
        """Return what was sent at once."""


class Council(Protocol):
    """The advisors, or a recording of them."""

    def ask(
        self,
        tick: Tick,
        observation: Observation,
        transition: Transition | None,
        trials: Mapping[str, tuple[Observation, Transition | None]],
    ) -> None:
        return

    def collect(self) -> Sequence[Advice]: ...

    def silence(self) -> str: ...


class Cycle(Stateful):
    kept = ("observation", "applied", "_gap", "_controller", "combiner", "_desk")

    def __init__(
        self,
        plant: Plant,
        equipment: Port,
        controller: Trusted,
        advisors: Council,
        combiner: Chain,
        desk: Desk,
        *,
        observing: bool = False,
    ) -> None:
        self._plant = plant
        self._equipment = equipment
        self._controller = controller
        self._advisors = advisors
        self.combiner = combiner
        self._desk = desk
        self._observing = observing
        self._alarms = Alarms()
        self._mode: Mode | None = None
        self._gap = False
        self.observation: Observation | None = None
        self.applied = plant.safe(None)

    def run(self, tick: Tick, sensed: Sensed | None = None) -> Record:
        readings, observation, transition = sensed or self.sense(tick)
        self._advisors.ask(tick, observation, transition, self.combiner.trials())
        trusted = self._controller.propose(observation)
        advice = self._advisors.collect()
        decision, mode = self._decide(observation, trusted, advice)
        limited = self._plant.project(observation, decision.action)
        standing, self.applied = self.applied, self._equipment.write(observation, limited.action)

        reason = decision.reason or (limited.reason if advice else self._advisors.silence())
        return Record(
            tick=tick,
            readings=readings,
            orders=self._desk.taken,
            hold=self._desk.hold,
            standing=standing,
            observation=observation,
            trusted=trusted,
            advice=advice,
            action=limited.action,
            applied=self.applied,
            mode=self._enter(mode, reason),
            reason=reason,
            alarms=self._alarms.active,
            work_ns=time.monotonic_ns() - tick.woke_ns,
        )

    def sense(self, tick: Tick) -> Sensed:
        """Freeze this tick's inputs, and tell the policies how the last action went."""
        readings = self._desk.fill_in(self._equipment.read(tick))
        previous = self.observation
        observation = self.observation = self._plant.estimate(previous, readings, self.applied)
        transition = None
        if previous is not None:
            transition = Transition(previous, self.applied, observation, self._gap)
            self._controller.observe(transition)
        self._gap = False
        self.combiner.settle(observation, transition)
        self._alarms.update(tick.index, self._plant.alarms(observation))
        return readings, observation, transition

    def restart(self, lost_s: float) -> None:
        """Carry on after a stop, through which the equipment stood at its safe action."""
        if self.observation:
            self.observation = self._plant.restarted(self.observation)
        self.applied, self._gap = self._plant.safe(self.observation), True
        self.combiner.forgive()
        self.combiner.interrupt(lost_s)

    def _decide(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> tuple[Decision, Mode]:
        hold = self._desk.hold
        if self._observing:  # what follows is another controller's doing, and is not to be booked
            self.combiner.interrupt(0.0)
        if cause := _HELD if hold == "safe" else self._controller.fault:
            self.combiner.interrupt(0.0)
            return Decision(self._plant.safe(observation), False, cause), Mode.SAFE
        if cause := _HELD if hold else self._plant.bars_advice(observation):
            action = self.combiner.combine(observation, trusted, ()).action
            return Decision(action, False, cause), Mode.TRUSTED
        decision = self.combiner.combine(observation, trusted, advice)
        return decision, Mode.ADVISED if decision.advised else Mode.TRUSTED

    def _enter(self, mode: Mode, reason: str | None) -> Mode:
        if mode is not self._mode:
            level = logging.WARNING if Mode.SAFE in (mode, self._mode) else logging.INFO
            cause = "advice is usable" if mode is Mode.ADVISED else reason
            name = f"observe (it would be {mode})" if self._observing else mode
            log.log(level, "Mode %s: %s.", name, cause)
            self._mode = mode
        return Mode.OBSERVE if self._observing else mode
