"""The profile: everything that is known about one model of device."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from steadyhand.hal.modbus.registers import Register, WordOrder
from steadyhand.runtime.problems import Problems, suggest
from steadyhand.runtime.settings import Duration, Number, Section

FEEDS_PER_TIMEOUT = 3
_MOST_POINTS = 500
_TINIEST = 1e-12  # a float with its words swapped is often far smaller, and must not pass for 0


class Point(Register):
    """A value that can be read. It fills the plant's reading of the same name."""

    mask: int | None = Field(None, gt=0, description="The bits that hold it, shifted down to 0.")
    states: dict[str, Number] | None = Field(
        None, min_length=1, description="The value for each raw code. Any other code is missing."
    )
    range: tuple[Number, Number] | None = Field(
        None, description="The least and most that is plausible. Anything else is missing."
    )
    or_zero: bool = Field(False, description="0 is plausible too, though it is out of range.")
    required: bool = Field(False, description="Without it, none of the device's readings count.")
    every: Duration = Field(0.0, description="Read it only this often. Default: at each poll.")
    counts_as: str | None = Field(None, description="A reading that counts its rises from 0.")
    aged_by: str | None = Field(
        None, description="The point that gives its age in seconds. Past 10 s it is missing."
    )
    restless: bool = Field(
        False, description="It never holds still. If it does for 10 s, the device has frozen."
    )
    typical: Number = Field(0, description="What emulation shows if the simulator has no value.")

    @model_validator(mode="after")
    def _can_be_decoded(self) -> Self:
        if self.type == "text" and not self.states:
            raise ValueError("text needs `states`, to turn it into a number.")
        if self.type[0] in "ft" and self.mask:
            raise ValueError("only an integer can have a mask. Remove it.")
        if self.mask and self.mask >> 16 * self.size:
            raise ValueError(f"its mask has bits that a {self.type} lacks. Mend mask or type.")
        if self.type != "text" and not all(code.isdecimal() for code in self.states or ()):
            raise ValueError("the codes in `states` must be whole decimal numbers.")
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("give `range` with the lower end first.")
        return self

    @property
    def shift(self) -> int:
        return (self.mask & -self.mask).bit_length() - 1 if self.mask else 0

    def decode(self, words: Sequence[int], order: WordOrder) -> float:
        """Return the value, or NaN for a sentinel, an unknown state or an implausible number."""
        raw = self.unpack(words, order)
        if raw == self.sentinel:
            return math.nan
        if self.mask:
            raw = (int(raw) & self.mask) >> self.shift
        if self.states:
            return self.states.get(raw if isinstance(raw, str) else f"{raw:.0f}", math.nan)
        value = float(raw) * self.scale
        least, most = self.range or (-1e300, 1e300)
        plausible = least <= value <= most or (self.or_zero and not value)
        return value if plausible and not 0 < abs(value) < _TINIEST else math.nan


class Write(Register):
    """A value that is written. The point of the same name, if there is one, reads it back."""

    value: Literal["command", "switch", "fallback", "watchdog"] | Number = Field(
        description='A number; "command"; "switch", which is 0 to pause and else 1; "fallback", '
        'the safe action; or "watchdog", the timeout in seconds.'
    )
    multiple: bool = Field(False, description="Use function 16 even for one register.")
    stored: bool = Field(False, description="It wears flash, so it is written only if it differs.")
    zero_reads_as: Number | None = Field(None, description="What it may read back after a 0.")

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        if self.table == "input" or self.type == "text":
            raise ValueError("only a number in a holding register or a coil can be written.")
        if self.stored and self.value in ("command", "switch"):
            raise ValueError("a command changes too often for flash. Use a register held in RAM.")
        return self


class Watchdog(Section):
    timeout: Duration = Field(gt=0, description="What is set at start, or else is assumed.")
    fed_by: str = Field(description='"traffic" for any request, or the name of a write.')
    stops: bool = Field(False, description="It falls back to 0, whatever the site's fallback.")
    locks_out: bool = Field(False, description="It takes no new connection until it has run out.")


class Pacing(Section):
    pause: Duration = Field(0.0, le=10, description="The silence that it needs between requests.")
    write_pause: Duration = Field(0.0, le=60, description="The least time between writes.")
    most_words: int = Field(125, ge=1, le=125, description="The most registers in one read.")
    most_gap: int = Field(0, ge=0, description="The most unused registers that a read may span.")
    connections: int = Field(8, ge=1, description="How many TCP connections it takes at once.")
    idle: Duration | None = Field(None, gt=0, description="It closes a connection this quiet.")


class Profile(Section):
    title: str = Field(description="The maker and the model.")
    unit: int = Field(1, ge=0, le=255, description="Its usual unit id.")
    baud: int = Field(9600, gt=0, description="Its usual speed on a serial line.")
    parity: Literal["N", "E", "O"] = Field("N", description="Its usual parity there.")
    word_order: WordOrder = Field("high-first", description="Of values in several registers.")
    pacing: Pacing = Field(default_factory=Pacing.model_construct, description="What it can take.")
    watchdog: Watchdog | None = Field(None, description="Leave it out if the device has none.")
    points: dict[str, Point] = Field(
        min_length=1, max_length=_MOST_POINTS, description="What can be read, by name."
    )
    writes: dict[str, Write] = Field(
        {}, max_length=_MOST_POINTS, description="What is written, by name, in this order."
    )

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        problems = Problems()
        for name, point in self.points.items():
            if point.size > self.pacing.most_words:
                problems.add(f"points.{name}", "it is longer than pacing.most_words. Raise that.")
            if point.aged_by and point.aged_by not in self.points:
                hint = suggest(point.aged_by, self.points)
                problems.add(f"points.{name}.aged_by", f"there is no such point. {hint}")
        for name, write in self.writes.items():
            if isinstance(write.value, str) and self.roles[write.value] != name:
                problems.add(f"writes.{name}", f"only one write can be the {write.value}.")
            if write.value == "watchdog" and not self.watchdog:
                problems.add(f"writes.{name}", "it sets a watchdog. Add the [watchdog] table.")
            if write.value in ("command", "switch") and name not in self.points:
                problems.add(f"writes.{name}", f"nothing reads it back. Add a point named {name}.")
            if name in self.points and _coded_differently(write, self.points[name]):
                message = f"points.{name} reads this register with another type or scale."
                problems.add(f"writes.{name}", f"{message} Give both the same.")
        if "switch" in self.roles and "command" not in self.roles:
            problems.add("writes", 'a switch needs a write with value = "command". Add one.')
        feeders = ["traffic", *(name for name, write in self.writes.items() if not write.stored)]
        if self.watchdog and self.watchdog.fed_by not in feeders:
            hint = suggest(self.watchdog.fed_by, feeders)
            problems.add("watchdog.fed_by", f"it is no write that can be repeated. {hint}")
        if not any(point.required and not point.every for point in self.points.values()):
            problems.add("points", "mark one that is read at each poll as required = true.")
        problems.raise_any()
        return self

    @property
    def shortest_watchdog_s(self) -> float:
        """The shortest timeout that its pacing leaves time to feed."""
        return FEEDS_PER_TIMEOUT * max(self.pacing.write_pause, 2 * self.pacing.pause, 0.5)

    @cached_property
    def roles(self) -> dict[str, str]:
        """The name of the write that is the command, the switch, and so on."""
        return {w.value: name for name, w in self.writes.items() if isinstance(w.value, str)}


def _coded_differently(write: Write, point: Point) -> bool:
    """A slip in a write's scale could ask a charger for ten times the current."""
    same_place = (write.table, write.address) == (point.table, point.address)
    plain = not (point.mask or point.states)
    return same_place and plain and (write.type, write.scale) != (point.type, point.scale)
