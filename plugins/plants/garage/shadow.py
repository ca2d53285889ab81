"""The trusted controller, run alone on hungry cars, and run again as their needs come out.

When a real car stops at less than the shadow gave it, the shadow has spent capacity on energy
that nobody wanted. Without a replay from that point, the other cars never get it back, and the
true excess was measured at several times the stake.

Time is kept in *spans* of steady pilots, which end on an event or after five minutes, and a tick
replays only a few. So its work is bounded however short the period is. Until a replay has caught
up, the hungrier shadow stands, which errs against the advisor.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from steadyhand.plugins.plants.garage.imagined import Imagined
from steadyhand.plugins.plants.garage.supply import mean_price
from steadyhand.runtime.accounts import Entry, Statement
from steadyhand.runtime.contracts import Policy, Transition
from steadyhand.runtime.spaces import Observation, Vector
from steadyhand.runtime.state import State

if TYPE_CHECKING:
    from steadyhand.plugins.plants.garage.plant import Garage

_LONGEST_SPAN_S = 300
_HEADROOM_SPAN_S = 30  # a headroom that changes on every tick ends a span no sooner than this
_MOST_SPANS = 1000  # older ones are final, and keep their hungry figures
_REPLAYS_PER_PERIOD_S = 20
_EVENTS = ("visit", "plugged", "usable_a", "kw_per_a", "reserved_a", "fault", "price")


@dataclass(slots=True)
class Span:
    scene: Observation
    """The real observation at its start."""
    need_kwh: Vector
    """Infinite while unknown."""
    cars: Imagined
    memory: bytes
    """The shadow's cars and its controller, just before it."""
    given_kwh: Vector | None = None
    """What the real cars got while control had lapsed just before it. The shadow gets it too."""
    ticks: int = 0
    real_kwh: float = 0.0
    shadow_kwh: float = 0.0


@dataclass(slots=True)
class Replay:
    first: int
    """The earliest span that the ledger must book again."""
    next: int
    cars: Imagined
    memory: bytes


class Shadow:
    def __init__(self, garage: "Garage", controller: Policy, scene: Observation) -> None:
        self._garage = garage
        self._controller = controller
        self._spans_per_tick = max(3, int(_REPLAYS_PER_PERIOD_S * garage.context.period_s))
        self._spans: list[Span] = []
        self._replay: Replay | None = None
        self._scene = scene
        self._memory = controller.save()
        self.cars = Imagined(garage, scene)
        self.need_kwh: Vector = np.full_like(self.cars.energy_kwh, np.inf)
        self._open_span(scene)

    def catch_up(self, scene: Observation) -> Statement:
        """Run up to the real tick of `scene`. `cars` then stand as they did at its start."""
        span, ticks = self._spans[-1], scene.tick - self._scene.tick
        booked = len(self._spans) - (span.ticks == 0)
        span.ticks += ticks
        span.real_kwh += float(scene["last_kwh"].sum())
        span.shadow_kwh += self.cars.charge(self.need_kwh, ticks)
        self._scene = scene
        self._learn_needs(scene)
        first = self._continue_replay()
        entries = [self._entry(span) for span in self._spans[first:]]
        self._forget_final_spans(scene)
        return Statement(entries, booked - first, len(self._spans))

    def decide(self, scene: Observation) -> None:
        """Give the controller a new turn, if anything has happened that it could act on."""
        span = self._spans[-1]
        age_s = span.ticks * self._garage.context.period_s
        if (
            age_s >= _LONGEST_SPAN_S
            or self._reconsider
            or any(np.count_nonzero(scene[name] != span.scene[name]) for name in _EVENTS)
            or np.count_nonzero(self.cars.observation["wanting"] > self.cars.hungry(self.need_kwh))
            or (age_s >= _HEADROOM_SPAN_S and (scene["headroom"] != span.scene["headroom"]).any())
        ):
            self._open_next_span(scene, span, None)

    def resume(self, scene: Observation) -> None:
        """Skip to `scene`, leaving each car as far from the real one as it was."""
        span = self._spans[-1]
        given_kwh = np.maximum(scene["delivered_kwh"] - self._scene["delivered_kwh"], 0)
        if span.ticks == 0:  # never booked, so a long lapse takes one span
            self.cars, self._memory = self._spans.pop().cars, span.memory
            given_kwh += 0 if span.given_kwh is None else span.given_kwh
        self._scene = scene
        self._open_next_span(scene, span, given_kwh * (scene["visit"] == span.scene["visit"]))

    def save(self) -> State:
        """The arrays are shared, since none is ever changed in place."""
        spans = [
            [
                *(s.scene, s.need_kwh, s.cars.save(), s.memory),
                *(s.given_kwh, s.ticks, s.real_kwh, s.shadow_kwh),
            ]
            for s in self._spans
        ]
        replay = self._replay
        return {
            "spans": spans,
            "replay": replay and [replay.first, replay.next, replay.cars.save(), replay.memory],
            "now": [self._scene, self.need_kwh, self.cars.save(), self._memory, self._reconsider],
        }

    def restore(self, state: State) -> None:
        imagine = partial(Imagined.restored, self._garage)
        self._spans = [
            Span(scene, need_kwh, imagine(cars), *rest)
            for scene, need_kwh, cars, *rest in state["spans"]
        ]
        self._scene, self.need_kwh, cars, self._memory, self._reconsider = state["now"]
        self.cars = imagine(cars)
        if state["replay"]:
            first, following, cars, memory = state["replay"]
            self._replay = Replay(first, following, imagine(cars), memory)

    def _open_next_span(self, scene: Observation, last: Span, given_kwh: Vector | None) -> None:
        known = (scene["visit"] == last.scene["visit"]) & (scene["wanting"] == 0)
        self.need_kwh = np.where(known, self.need_kwh, np.inf)
        self._open_span(scene, given_kwh)

    def _open_span(self, scene: Observation, given_kwh: Vector | None = None) -> None:
        span = Span(scene, self.need_kwh, self.cars.snapshot(), self._memory, given_kwh)
        self._spans.append(span)
        if given_kwh is not None:
            self.cars.receive(given_kwh, self.need_kwh)
        self._memory = self._consult(self.cars, self._memory, span, 0)
        self._reconsider = False

    def _consult(self, cars: Imagined, memory: bytes, span: Span, later_ticks: int) -> bytes:
        """Let the controller, as it was at `memory`, set the pilots; return its new memory."""
        before, pilots = cars.observation, cars.pilots
        observation = cars.look(span.scene, span.need_kwh, later_ticks)
        self._controller.restore(memory)
        if observation.tick > before.tick:
            self._controller.observe(Transition(before, pilots, observation))
        cars.act(self._garage.project(observation, self._controller.propose(observation)).action)
        return self._controller.save()

    def _learn_needs(self, scene: Observation) -> None:
        visits = scene["visit"]
        stopped = (scene["plugged"] > scene["wanting"]) & np.isinf(self.need_kwh)
        for port in (stopped & (visits == self._spans[-1].scene["visit"])).nonzero()[0]:
            need_kwh = scene["delivered_kwh"][port]
            end_kwh, passed = self.cars.energy_kwh[port], None
            for index in reversed(range(len(self._spans))):
                span = self._spans[index]
                if span.scene["visit"][port] != visits[port]:
                    break
                span.need_kwh = span.need_kwh.copy()
                span.need_kwh[port] = need_kwh
                passed = index if end_kwh > need_kwh + 1e-7 else passed
                end_kwh = span.cars.energy_kwh[port]
                if end_kwh <= need_kwh and not self._replay:
                    break
            self.need_kwh = self._spans[-1].need_kwh
            if passed is not None and not (self._replay and self._replay.next <= passed):
                span, first = self._spans[passed], self._replay.first if self._replay else passed
                self._replay = Replay(min(first, passed), passed, span.cars.snapshot(), span.memory)

    def _continue_replay(self) -> int:
        """Return the earliest span whose entry has changed."""
        if replay := self._replay:
            for span in self._spans[replay.next : replay.next + self._spans_per_tick]:
                self._run_again(span, replay)
                replay.next += 1
            if replay.next == len(self._spans):
                self.cars, self._memory, self._replay = replay.cars, replay.memory, None
                self._reconsider = True
                return replay.first
        return len(self._spans) - 1

    def _run_again(self, span: Span, replay: Replay) -> None:
        cars, done = replay.cars, 0
        span.cars, span.memory, span.shadow_kwh = cars.snapshot(), replay.memory, 0.0
        if span.given_kwh is not None:
            cars.receive(span.given_kwh, span.need_kwh)
        while done < span.ticks:
            replay.memory = self._consult(cars, replay.memory, span, done)
            ticks = span.ticks - done
            if ticks > 1 and (drawing := cars.kw > 0).any():
                # The controller would hand on a car's share at the tick after it fills.
                hours = ((span.need_kwh - cars.energy_kwh)[drawing] / cars.kw[drawing]).min()
                ticks = math.ceil(min(ticks, hours * 3600 / self._garage.context.period_s))
            span.shadow_kwh += cars.charge(span.need_kwh, ticks)
            done += ticks

    def _forget_final_spans(self, scene: Observation) -> None:
        """A span is final once no car could yet stop at less than the shadow had given it."""
        while len(self._spans) > 1 and not (self._replay and self._replay.first == 0):
            span, end = self._spans[0], self._spans[1].cars
            unknown = (scene["wanting"] > 0) & (span.scene["visit"] == scene["visit"])
            ahead = unknown & (end.energy_kwh > scene["delivered_kwh"])
            if np.count_nonzero(ahead) and len(self._spans) <= _MOST_SPANS:
                return
            del self._spans[0]
            if self._replay:
                self._replay.first -= 1
                self._replay.next -= 1

    def _entry(self, span: Span) -> Entry:
        penalty = self._garage.settings.unmet_penalty_per_kwh
        hours, shadow_kwh = span.ticks * self._garage.context.period_s / 3600, span.shadow_kwh
        price = mean_price(span.scene, shadow_kwh, hours)
        cost = (mean_price(span.scene, span.real_kwh, hours) - penalty) * span.real_kwh
        return Entry(cost, (price - penalty) * shadow_kwh, price * shadow_kwh, span.ticks)
