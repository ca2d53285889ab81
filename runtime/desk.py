"""What people and other systems tell a running loop: holds, and entries for its readings."""

import logging
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import Problems, suggest
from steadyhand.runtime.spaces import Input, Observation, Readings
from steadyhand.runtime.state import State

log = logging.getLogger(__name__)

Hold: TypeAlias = Literal["trusted", "safe"] | None

_MOST_WAITING = 4096


class Order(NamedTuple):
    """Entries for one part or, with no `values`, the hold to keep from now on."""

    source: str
    hold: Hold = None
    part: str = ""
    values: Mapping[str, float | None] | None = None
    """By reading. None withdraws an entry."""


class Standing(NamedTuple):
    """An entry in force."""

    field: str
    part: str
    value: float
    last_tick: float
    witnesses: list[float]
    """The readings of `Input.while_same` when it was made."""


class Desk:
    """Orders wait here for the next tick, so that each is an input of exactly one."""

    def __init__(self, plant: Plant) -> None:
        self._positions = {
            (field.name, part): position
            for position, (field, part) in enumerate(
                (field, part) for field in plant.readings.fields for part in field.parts or ("",)
            )
        }
        self._waiting: deque[Order] = deque(maxlen=_MOST_WAITING)
        self._entries: dict[int, Standing] = {}
        self.hold: Hold = None
        self.taken: Sequence[Order] = ()
        """The orders that took effect at the last tick."""
        self.adopt(plant)

    def adopt(self, plant: Plant) -> None:
        """Go by this plant from now on, which has the same readings."""
        self._plant = plant
        self._inputs = {each.field: each for each in plant.inputs()}

    def submit(self, order: Order) -> None:
        """Safe in any thread. A mistaken order is logged and dropped at the tick."""
        self._waiting.append(order)

    def save(self) -> State:
        return {"hold": self.hold, "entries": list(self._entries.values())}

    def restore(self, state: State) -> None:
        self.hold = state["hold"]
        entries = map(Standing._make, state["entries"])
        self._entries = {self._positions[each.field, each.part]: each for each in entries}

    def fill_in(self, readings: Readings) -> Readings:
        """Take the waiting orders, and lay the entries over this tick's readings."""
        self.taken = ()
        if not (self._waiting or self._entries):
            return readings
        for position, entry in list(self._entries.items()):
            if self._has_lapsed(entry, readings):
                log.info("The entry for %s has lapsed.", _place(entry.part, entry.field))
                del self._entries[position]
        orders = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self.taken = [order for order in orders if self._take(order, readings)]
        vector = readings.vector.copy()
        for position, entry in self._entries.items():
            vector[position] = entry.value
        return Observation(readings.layout, vector, readings.tick, readings.time)

    def check(self, order: Order, readings: Readings | None) -> Problems:
        """Return what is wrong with an order, going by the latest readings."""
        problems = Problems()
        if order.hold not in (None, "trusted", "safe"):
            problems.add("hold", f"found {order.hold!r:.60}. Give trusted or safe, or release it.")
        for field, value in (order.values or {}).items():
            if field not in self._inputs:
                problems.add(field[:60], f"cannot be entered. {suggest(field[:60], self._inputs)}")
            elif mistake := self._mistake(self._inputs[field], order.part, value, readings):
                problems.add(_place(order.part[:60], field), mistake)
        return problems

    def _mistake(self, kind: Input, part: str, value: object, now: Readings | None) -> str | None:
        parts = next(f.parts for f in self._plant.readings.fields if f.name == kind.field)
        if part not in (parts or ("",)):
            hint = suggest(part[:60], parts) if parts else "It is one value for the whole site."
            return f"there is no such part. {hint}"
        if value is None:
            return None
        if now is None:
            return "the loop has read nothing yet. Try again."
        if isinstance(value, bool) or not isinstance(value, int | float):
            return f"found {value!r:.60}. Give a number."
        origin = now.time if kind.from_now else 0.0
        if not origin + kind.low <= value <= origin + kind.high:
            wanted = f"a number from {kind.low:g} to {kind.high:g}"
            if kind.from_now:
                wanted = f"a time from {kind.low / 3600:g} to {kind.high / 3600:g} hours from now"
            return f"found {value!r:.60}. Give {wanted}."
        if kind.while_same and not self._witnesses(kind, part, now)[0] > 0:
            return f"applies only while {part} reads {kind.while_same[0]}. Enter it then."
        return None

    def _take(self, order: Order, readings: Readings) -> bool:
        if problems := self.check(order, readings):
            log.warning("%s: refused: %s", order.source, " ".join(map(str, problems)))
            return False
        if order.values is None:
            self.hold = order.hold
            news = f"holds the loop in {order.hold} mode" if order.hold else "releases the hold"
            log.info("%s %s.", order.source, news)
        for field, value in (order.values or {}).items():
            kind, position = self._inputs[field], self._positions[field, order.part]
            log.info(
                "%s enters %s = %s.",
                order.source,
                _place(order.part, field),
                self._show(kind, value),
            )
            self._entries.pop(position, None)
            if value is not None:
                last_tick = readings.tick + kind.lasts_s / self._plant.context.period_s
                witnesses = self._witnesses(kind, order.part, readings)
                self._entries[position] = Standing(field, order.part, value, last_tick, witnesses)
        return True

    def _show(self, kind: Input, value: float | None) -> str:
        if value is not None and kind.from_now:
            return f"{datetime.fromtimestamp(value, self._plant.context.timezone):%Y-%m-%d %H:%M}"
        return "nothing" if value is None else f"{value:g}"

    def _has_lapsed(self, entry: Standing, readings: Readings) -> bool:
        """A reading that is missing is no change: a device may be silent for a while."""
        kind = self._inputs.get(entry.field)
        if not kind or not (kind.from_now or kind.low <= entry.value <= kind.high):
            return True  # the site has been changed
        now = self._witnesses(kind, entry.part, readings)
        changed = (abs(new - old) > 0 for new, old in zip(now, entry.witnesses, strict=True))
        return readings.tick > entry.last_tick or any(changed)

    def _witnesses(self, kind: Input, part: str, readings: Readings) -> list[float]:
        return [float(readings.vector[self._positions[name, part]]) for name in kind.while_same]


def _place(part: str, field: str) -> str:
    return f"{part}.{field}" if part else field
