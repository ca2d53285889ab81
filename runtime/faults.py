"""Faults that a site file schedules or a test injects, for emulated devices to act out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal, Protocol, Self, get_args, runtime_checkable

from pydantic import Field, model_validator

from steadyhand.runtime.clock import Clock, Tick
from steadyhand.runtime.problems import Problems, suggest
from steadyhand.runtime.settings import Duration, Section

Kind = Literal[
    "silence",
    "delay",
    "late-reply",
    "corrupt-frame",
    "exception",
    "reset",
    "half-open",
    "reboot",
    "frozen",
    "sentinel",
    "ignored-write",
    "ignored-command",
    "clock-jump",
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Fault(Section):
    kind: Kind = Field(description="What goes wrong.")
    device: str | None = Field(None, description="The part that it happens to.")
    at: Duration = Field(0.0, description="When it begins, from the start of the run.")
    lasting: Duration | None = Field(
        None, description="How long it goes on. Default: for good; 10 s for a reboot."
    )
    by: Duration | None = Field(
        None,
        description="How much: a delay (default 200 ms), a late reply (2 s) or a clock jump (1 h).",
    )
    backward: bool = Field(False, description="Whether a clock jump goes back in time.")
    point: str | None = Field(None, description="The one reading that is frozen or a sentinel.")
    code: int = Field(4, ge=1, le=255, description="The code of an exception reply.")

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if self.kind == "clock-jump" and self.device:
            raise ValueError("a clock jump happens to the gateway. Remove `device`.")
        if self.kind != "clock-jump" and not self.device:
            raise ValueError("say which part it happens to, with `device`.")
        return self

    @property
    def by_s(self) -> float:
        usual_s = {"delay": 0.2, "late-reply": 2.0, "clock-jump": 3600.0}.get(self.kind, 0.0)
        return (usual_s if self.by is None else self.by) * (-1 if self.backward else 1)

    @property
    def lasting_s(self) -> float:
        usual_s = 10.0 if self.kind == "reboot" else float("inf")
        return usual_s if self.lasting is None else self.lasting


@runtime_checkable
class Fallible(Protocol):
    """Emulated devices that act out faults."""

    def inject(self, fault: Fault) -> None:
        """Begin the fault at its time, or now if that has come. Raise `InputError` if unable."""

    def heal(self, device: str | None) -> None:
        """End the faults that one device has now, or that any has."""


class JumpingClock(Clock):
    """A clock whose wall time jumps. Its ticks stay on their grid."""

    def __init__(self, clock: Clock, faults: Iterable[Fault] = ()) -> None:
        self._clock = clock
        self.period_ns, self.lockstep = clock.period_ns, clock.lockstep
        self.jumps = [fault for fault in faults if fault.kind == "clock-jump"]

    def following(self, index: int) -> int:
        return self._clock.following(index)

    def wait(self, index: int, offset_ns: int = 0) -> Tick:
        tick = self._clock.wait(index, offset_ns)
        jumped_s = sum(j.by_s for j in self.jumps if 0 <= tick.elapsed_s - j.at < j.lasting_s)
        return replace(tick, time=tick.time + jumped_s)

    def stop(self) -> None:
        self._clock.stop()


def refuse_strangers(faults: Sequence[Fault], devices: Collection[str]) -> None:
    problems = Problems()
    for index, fault in enumerate(faults):
        if fault.device and fault.device not in devices:
            hint = suggest(fault.device, devices)
            problems.add(f"{index}.device", f"no device is named {fault.device!r}. {hint}")
    problems.raise_any()
