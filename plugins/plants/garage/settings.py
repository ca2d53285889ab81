"""The `[plant]` table of a garage."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from steadyhand.plugins.series.prices import PriceSetting
from steadyhand.plugins.series.source import NumberOrSeries
from steadyhand.runtime.problems import suggest
from steadyhand.runtime.settings import Duration, NonNegative, Number, Positive, Section

LEAST_PILOT_A = 6  # IEC 61851-1: a pilot cannot signal less
MOST_PILOT_A = 80  # nor more
MOST_CHARGERS = 2000
_MOST_CIRCUITS = 1000  # memory grows with circuits times chargers
_DEEPEST_CIRCUIT = 20
_MOST_PILOTS = 1000  # every tenth of an ampere is 741


def _circuits(info: ValidationInfo) -> dict[str, Any]:
    circuits = (info.context or {}).get("section", {}).get("circuits")
    return circuits if isinstance(circuits, dict) else {}


def _known_circuit(name: str, info: ValidationInfo) -> str:
    if (known := _circuits(info)) and name not in known:
        raise ValueError(f"no circuit is named {name!r}. {suggest(name, known)}")
    return name


def _lines(text: str) -> str:
    names = re.split(r"[-, ]+", text.strip().upper())
    if len(names) == 1:
        names.append("N")
    live = [name for name in names if name != "N"]
    wired = set(live) <= {"L1", "L2", "L3"} and len(set(names)) == len(names)
    if not (wired and live) or (len(live), len(names)) == (2, 3):
        raise ValueError(f'found {text!r}. Write lines as in "L1-N", "L1-L2" or "L1-L2-L3".')
    return "-".join(live if len(live) > 1 else [*live, "N"])


def _per_line(limit_a: object) -> object:
    if isinstance(limit_a, list):
        return limit_a
    if isinstance(limit_a, int | float) and not isinstance(limit_a, bool) and 0 < limit_a < 1e9:
        return [limit_a] * 3
    raise ValueError(f"found {limit_a!r}. Give a positive number of amperes, or a list of three.")


CircuitName = Annotated[str, AfterValidator(_known_circuit)]
Pilot = Annotated[float, Field(strict=True, ge=LEAST_PILOT_A, le=MOST_PILOT_A)]
PerLine = Annotated[tuple[Positive, Positive, Positive], BeforeValidator(_per_line)]


class Circuit(Section):
    parent: CircuitName | None = Field(None, description="The circuit that feeds this one.")
    limit_a: PerLine | None = Field(
        None, description="The most continuous current on each line, or a list for L1, L2 and L3."
    )
    transformer_kva: Positive | None = Field(
        None, description="A delta-wye transformer, held to its rated line current on both sides."
    )
    voltage_ratio: Positive = Field(
        1,
        ge=0.1,
        le=1000,
        description="Its primary voltage over its secondary, to work out the parent's current.",
    )

    @field_validator("parent")
    @classmethod
    def _reaches_the_supply(cls, parent: str | None, info: ValidationInfo) -> str | None:
        above: Any = parent
        for _ in range(_DEEPEST_CIRCUIT):
            table = _circuits(info).get(above) if isinstance(above, str) else None
            if not isinstance(table, dict):
                return parent
            above = table.get("parent")
        raise ValueError(
            f"the circuits above {parent!r} feed each other, or are over {_DEEPEST_CIRCUIT} deep. "
            "Leave `parent` out on the circuit that the supply feeds."
        )

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.limit_a is None and self.transformer_kva is None:
            raise ValueError("has no limit. Give limit_a or transformer_kva.")
        return self


class Charger(Section):
    circuit: CircuitName = Field(description="The circuit that feeds it.")
    lines: Annotated[str, AfterValidator(_lines)] = Field(
        description='The lines on its terminals, in order: "L1-N", "L1-L2" or "L1-L2-L3".'
    )
    max_current_a: Pilot = Field(description="The most that it and its cable may carry.")
    fallback_a: NonNegative = Field(
        description="The pilot that it gives by itself, after a reboot or when contact is lost."
    )
    steps_a: list[Annotated[float, Field(strict=True, ge=0, le=MOST_PILOT_A)]] | None = Field(
        None, max_length=100, description="Its own pilots. Default: each whole ampere from 6."
    )

    @field_validator("fallback_a")
    @classmethod
    def _is_a_pilot(cls, fallback_a: float, info: ValidationInfo) -> float:
        most_a = info.data.get("max_current_a", MOST_PILOT_A)
        if fallback_a and not LEAST_PILOT_A <= fallback_a <= most_a:
            raise ValueError(f"found {fallback_a:g}. Give 0, or {LEAST_PILOT_A} to {most_a:g}.")
        return fallback_a

    @field_validator("steps_a")
    @classmethod
    def _are_pilots(cls, steps_a: list[float], info: ValidationInfo) -> list[float]:
        most_a, on = info.data.get("max_current_a", MOST_PILOT_A), sorted(set(steps_a) - {0})
        if not on or on[0] < LEAST_PILOT_A or on[-1] > most_a:
            raise ValueError(f"found {steps_a}. List pilots from {LEAST_PILOT_A} to {most_a:g}.")
        return on

    @property
    def pilots_a(self) -> list[float]:
        """Every pilot that it can give, from 0 up."""
        whole = range(LEAST_PILOT_A, int(self.max_current_a) + 1)
        return sorted({0.0, self.fallback_a, *map(float, self.steps_a or whole)})

    @property
    def live_lines(self) -> list[int]:
        """The line on each of its terminals, counted from 0."""
        return [int(name[1]) - 1 for name in self.lines.split("-") if name != "N"]


class Meter(Section):
    circuit: CircuitName = Field(description="The circuit whose lines it measures.")
    includes_chargers: bool = Field(
        strict=True,
        description="true if it sees all that the circuit feeds; false if only its other load.",
    )


class GarageSettings(Section):
    line_to_neutral_v: Positive = Field(
        ge=50, le=1000, description="Such as 230, or 120 where 208 V lies between lines."
    )
    price: PriceSetting = Field(
        description="Per kWh: a number, a list of time-of-use schedules, an ACN tariff file, or a "
        "series."
    )
    price_range: tuple[Number, Number] | None = Field(
        None,
        description="The lowest and highest price that may be entered while the loop runs. "
        "Default: the tariff's.",
    )
    solar: NumberOrSeries | None = Field(
        None, description="On-site generation in kW, or a series. It never adds to the headroom."
    )
    other_load: NumberOrSeries | None = Field(
        None, description="The site's other load in kW, or a series. It has first call on solar."
    )
    export_price: Number | None = Field(
        None, description="What a kWh of spare solar earns if no car takes it. Default: the price."
    )
    co2: NumberOrSeries | None = Field(
        None, description="The marginal CO2 rate in kg/kWh, or a series, with any forecasts in it."
    )
    co2_price_per_kg: NonNegative = Field(0, description="The weight on CO2, as a cost.")
    unmet_penalty_per_kwh: Positive = Field(
        description="What a kWh costs that a car wanted and left without. Above the highest price."
    )
    cap_kw: Positive | None = Field(None, description="The most that all chargers may draw.")
    min_on: Duration = Field(120.0, description="A car that starts is not paused for this long.")
    min_off: Duration = Field(120.0, description="A car that is paused rests for this long.")
    settle: Duration = Field(5.0, description="How long a car may take to follow a lower pilot.")
    circuits: dict[str, Circuit] = Field(
        min_length=1, max_length=_MOST_CIRCUITS, description="The tree of circuits, by name."
    )
    chargers: dict[str, Charger] = Field(
        min_length=1, max_length=MOST_CHARGERS, description="The chargers, by name."
    )
    meters: dict[str, Meter] = Field(
        {}, max_length=100, description="Meters, by name. Other load takes from the chargers'."
    )

    @field_validator("co2_price_per_kg")
    @classmethod
    def _has_a_rate(cls, weight: float, info: ValidationInfo) -> float:
        if weight and info.data.get("co2", True) is None:
            raise ValueError("there is no CO2 rate to weigh. Add `co2`.")
        return weight

    @field_validator("chargers")
    @classmethod
    def _share_their_steps(cls, chargers: dict[str, Charger]) -> dict[str, Charger]:
        count = len({step for charger in chargers.values() for step in charger.steps_a or ()})
        if count > _MOST_PILOTS:
            raise ValueError(f"their steps_a hold {count:,} pilots. Round them to 0.1 A.")
        return chargers

    @field_validator("meters")
    @classmethod
    def _stand_apart(cls, meters: dict[str, Meter], info: ValidationInfo) -> dict[str, Meter]:
        if both := meters.keys() & info.data.get("chargers", {}).keys():
            raise ValueError(f"{min(both)} is also a charger's name. Rename one of them.")
        if len({meter.circuit for meter in meters.values()}) < len(meters):
            raise ValueError("two meters are on one circuit. Give each a circuit of its own.")
        return meters

    def rated_a(self, name: str) -> list[float]:
        """Return the most that each line of a circuit may carry."""
        circuit = self.circuits[name]
        transformer_a = (circuit.transformer_kva or math.inf) * 1000 / (3 * self.line_to_neutral_v)
        return [min(limit_a, transformer_a) for limit_a in circuit.limit_a or [math.inf] * 3]
