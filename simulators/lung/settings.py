"""The `[simulator]` table of a ventilator test rig."""

from typing import Literal

from pydantic import Field

from steadyhand.runtime.settings import Duration, NonNegative, Number, Positive, Section

FaultKind = Literal[
    "leak",
    "disconnection",
    "occlusion",
    "blocked-outlet",
    "stuck-inlet",
    "frozen-sensor",
    "lost-supply",
]


class Swap(Section):
    at: Duration = Field(description="The lung is changed in the first expiration from this time.")
    resistance: Positive = Field(description="Of the new lung, in cmH2O/(L/s).")
    compliance: Positive = Field(description="Of the new lung, in mL/cmH2O.")


class RigFault(Section):
    kind: FaultKind = Field(description="What goes wrong.")
    at: Duration = Field(0.0, description="When it starts.")
    lasting: Duration | None = Field(None, description="How long it lasts. Default: for good.")
    leak_l_per_min: Positive = Field(5, description="For a leak: its flow at 20 cmH2O.")


class LungSettings(Section):
    profile: Literal["high-flow", "fitted"] = Field(
        "high-flow",
        description="The rig: a fast one that is proposed, or one fitted to recordings.",
    )
    resistance: Positive = Field(20, description="Of the lung, in cmH2O/(L/s).")
    compliance: Positive = Field(20, description="Of the lung, in mL/cmH2O.")
    noise_cmh2o: NonNegative = Field(0.08, description="The sensor's standard deviation.")
    flow_scale: Positive = Field(1, description="Multiplies the inlet's flow.")
    curve_shift: Number = Field(0, description="Added to the inlet's opening.")
    lag: Duration = Field(0.021, gt=0, description="The inlet's time constant.")
    delay: Duration = Field(0.01, description="The dead time of both valves.")
    swaps: list[Swap] = Field([], description="Changes of lung.")
    faults: list[RigFault] = Field([], description="Faults of the rig and the lung.")
