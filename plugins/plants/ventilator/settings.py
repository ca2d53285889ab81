"""The `[plant]` table of a ventilator test rig."""

from itertools import pairwise
from typing import Annotated, Any, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from steadyhand.runtime.problems import Problems, suggest
from steadyhand.runtime.settings import Duration, NonNegative, Positive, Section

Bound = TypeVar("Bound", bound=float)

_OPENINGS = np.linspace(0, 1, 401) ** 2  # dense where the fitted curve is steep
_CURVES = {
    "high-flow": np.minimum(1.72, 1 + np.tanh(9 * _OPENINGS - 3.9)),
    "fitted": 0.79 * _OPENINGS**0.58,
}


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value, value
    if len(value) != 2:
        raise ValueError("give one value, or two as [least, most].")
    return value


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("give the least value first.")
    return bounds


def _named(curve: Any) -> Any:
    if not isinstance(curve, str):
        return curve
    if curve not in _CURVES:
        raise ValueError(f"no curve is named {curve!r}. {suggest(curve, _CURVES)}")
    return np.column_stack([_OPENINGS, _CURVES[curve]]).tolist()


def _rising(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if len(points) < 2 or (points[0][0], points[-1][0]) != (0, 1) or not points[-1][1]:
        raise ValueError("give [opening, flow] points from an opening of 0 to one of 1.")
    if any(a[0] >= b[0] or a[1] > b[1] for a, b in pairwise(points)):
        raise ValueError("openings must rise and flows must not fall. Sort or smooth the points.")
    return points


Range: TypeAlias = Annotated[tuple[Bound, Bound], BeforeValidator(_pair), AfterValidator(_ordered)]
Curve = Annotated[
    list[tuple[NonNegative, NonNegative]], BeforeValidator(_named), AfterValidator(_rising)
]


class LungBounds(Section):
    resistance: Range[Positive] = Field(
        description="Least and most resistance of any lung that may be fitted, in cmH2O/(L/s)."
    )
    least_compliance: Positive = Field(description="Of the stiffest lung, in mL/cmH2O.")
    circuit_resistance: NonNegative = Field(
        3.0, description="What the hoses add to the resistance that the sensor sees."
    )
    resistance_share: Positive = Field(
        0.63, description="The share of a lung's dial resistance that the sensor sees."
    )

    def seen(self, resistance: float) -> float:
        """Return the resistance between the sensor and the lung's volume."""
        return self.circuit_resistance + self.resistance_share * resistance


class ValveBounds(Section):
    curve: Curve = Field(
        description='Inlet flow in L/s against opening: "high-flow", "fitted", or measured points '
        "as [[0, 0], [0.3, 0.2], [1, 1.5]]."
    )
    flow_tolerance: NonNegative = Field(
        le=1, description="The share by which true flow may pass the curve."
    )
    shift_tolerance: NonNegative = Field(
        le=0.2, description="How far the curve may be displaced along the opening, either way."
    )
    lag: Range[Duration] = Field(description="Least and most time constant of the inlet.")
    delay: Range[Duration] = Field(description="Least and most dead time of the valves.")


class VentilatorSettings(Section):
    pip_cmh2o: Positive = Field(le=35, description="Pressure to hold during inspiration.")
    peep_cmh2o: NonNegative = Field(description="Pressure to which the PEEP valve is set.")
    limit_cmh2o: Positive = Field(le=40, description="The hard limit on airway pressure.")
    overshoot_cmh2o: Positive = Field(
        2, description="How far above PIP the guard lets pressure go while ticks are on time."
    )
    noise_margin_cmh2o: NonNegative = Field(
        0.5, description="The most by which the sensor may read low: six times its noise."
    )
    breaths_per_min: Positive = Field(20, ge=10, le=30, description="The breathing rate.")
    inspiration: Duration = Field(1.0, description="At most half of a breath.")
    tidal_volume_ml: Range[NonNegative] = Field(
        (20, 2000), description="A breath outside this range raises an alarm."
    )
    validity: Duration = Field(
        description="How long the rig holds the inlet open on one command: a little over a period."
    )
    link_delay: Duration = Field(
        description="The longest time from a sample until the command based on it takes effect."
    )
    lung: LungBounds = Field(description="The lungs for which the limit must hold.")
    valve: ValveBounds = Field(description="The inlet valves for which the limit must hold.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        problems = Problems()
        if self.peep_cmh2o >= self.pip_cmh2o:
            problems.add("peep_cmh2o", "is not below pip_cmh2o. Lower it.")
        if self.pip_cmh2o + self.noise_margin_cmh2o >= self.limit_cmh2o:
            problems.add("pip_cmh2o", "leaves no noise margin under limit_cmh2o. Lower it.")
        if not 0.3 <= self.inspiration <= 30 / self.breaths_per_min:
            problems.add("inspiration", 'give a time between "300ms" and half of a breath.')
        if self.link_delay > self.validity:
            problems.add("link_delay", "is longer than validity. Raise validity to match the rig.")
        if not 0.001 <= self.valve.lag[0] <= self.valve.lag[1] <= 0.1:
            problems.add("valve.lag", 'give times between "1ms" and "100ms".')
        if self.valve.delay[1] > 0.05:
            problems.add("valve.delay", 'give at most "50ms".')
        problems.raise_any()
        return self
