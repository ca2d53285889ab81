"""A policy's numeric settings, each as a range to search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import parse_duration

_FACTOR = 4.0


@dataclass(frozen=True, slots=True)
class Knob:
    """A positive range is searched on a logarithmic scale."""

    name: str
    low: float
    high: float
    present: float | None
    whole: bool
    duration: bool

    def value(self, place: float) -> float | str:
        """Return the setting at a place from 0 to 1, as a site file would have it."""
        low, high = self.low, self.high
        value = low * (high / low) ** place if low > 0 else low + (high - low) * place
        value = min(max(float(f"{value:.4g}"), low), high)
        return f"{value:f}s" if self.duration else round(value) if self.whole else value

    def place(self) -> float:
        """Return where the present value lies, or the nearest place to it."""
        low, high = self.low, self.high
        value = (low + high) / 2 if self.present is None else min(max(self.present, low), high)
        return math.log(value / low, high / low) if low > 0 else (value - low) / (high - low)


def knobs_of(settings: BaseModel | None, ranges: Mapping[str, tuple[float, float]]) -> list[Knob]:
    """Return those in `ranges`, or else each whose value or bounds suggest a range."""
    fields = type(settings).model_fields if settings else {}
    numeric = {
        name: field
        for name, field in fields.items()
        if type(getattr(settings, name)) in (int, float)
        or (name in ranges and getattr(settings, name) is None)
    }
    problems, knobs = Problems(), []
    for name in ranges.keys() - numeric.keys():
        problems.add("--tune", f"the policy has no number named {name}. {suggest(name, numeric)}")
    problems.raise_any()
    for name in ranges or numeric:
        rules, present = numeric[name].metadata, getattr(settings, name)
        low, high = ranges.get(name) or _around(present, rules)
        whole = numeric[name].annotation in (int, int | None)
        duration = any(getattr(rule, "func", None) is parse_duration for rule in rules)
        if low < high and math.isfinite(high - low):
            knobs.append(Knob(name, low, high, present, whole, duration))
    if not knobs:
        message = "the policy has no number with a range to search. Give one, as in kp=0.01:1."
        raise InputError(Problem("--tune", message))
    return knobs


def _around(present: float, rules: list[object]) -> tuple[float, float]:
    """Four times either way, within the declared bounds. From zero, the bounds themselves."""
    low = max([-math.inf, *(getattr(r, a) for r in rules for a in ("ge", "gt") if hasattr(r, a))])
    high = min([math.inf, *(getattr(r, a) for r in rules for a in ("le", "lt") if hasattr(r, a))])
    if not present:
        return low, high
    near, far = sorted((present / _FACTOR, present * _FACTOR))
    return max(low, near), min(high, far)
