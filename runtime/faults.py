"""Faults that a site file schedules or a test injects, for emulated devices to act out."""

from typing import Literal, Self, get_args

from pydantic import ConfigDict, Field, model_validator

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
    model_config = ConfigDict(validate_by_name=True)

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
    code: int = Field(4, ge=1, le=255, description="The Modbus code of an exception reply.")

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
