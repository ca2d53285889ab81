"""Charts over time, in the form that `drawCharts` in page.js takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic_core import to_json

from steadyhand.runtime.spaces import Vector

Role = Literal["applied", "advised", "trusted", "good", "warn", "bad"]
"""The name of a colour in page.css."""

_FIGURES = 5


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    """Never a user's text: plotly would read it as markup."""
    role: Role
    values: list[float]


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    unit: str
    series: Sequence[Series]
    limit: float | None = None
    """Where to rule a line."""


def series(name: str, values: Vector, role: Role = "applied") -> Series:
    """Keep only the figures that a plot can show, which makes it a third of the size."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=1e-30)
    decimals = _FIGURES - math.ceil(math.log10(largest))
    return Series(name, role, values.round(decimals).tolist())


def worth_drawing(charts: Sequence[Chart]) -> list[Chart]:
    """Leave out each series that has no value, and each chart that has no series."""
    kept = (
        Chart(c.title, c.unit, [s for s in c.series if np.isfinite(s.values).any()], c.limit)
        for c in charts
    )
    return [chart for chart in kept if chart.series]


def as_json(content: object) -> bytes:
    """JSON has no NaN or infinity, so what is not known becomes null."""
    return to_json(content, inf_nan_mode="null")
