"""5G's modulation and coding schemes (MCS) and quality reports (CQI), and how often blocks fail.

The tables are 5.1.3.1-1 and 5.2.2.1-2 of 3GPP TS 38.214. With η bits a symbol, at a signal to
interference and noise ratio (SINR) of s dB, a block fails with the chance

    1 / (1 + exp(k·(s − s50))),   s50 = 1.06 · 10 log10(2^η − 1) + 1.15

That is a fit to the downlink curves of NVIDIA's Sionna for blocks of 500 bits, where k is 5.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from steadyhand.runtime.spaces import Vector


def _a_share(value: float) -> float:
    if not 1e-9 <= value < 1:
        raise ValueError(f"found {value:g}. Give a share between 0 and 1, such as 0.1 for 10%.")
    return value


Share = Annotated[float, Field(strict=True), AfterValidator(_a_share)]
"""Of blocks that fail."""
Steepness = Annotated[float, Field(strict=True, ge=0.1, le=100)]


def _efficiencies(rates: Mapping[int, tuple[int, ...]]) -> Vector:
    """Take code rates in 1024ths, by modulation order."""
    return np.array([order * rate / 1024 for order, row in rates.items() for rate in row])


SCHEME_BITS = _efficiencies(
    {
        2: (120, 157, 193, 251, 308, 379, 449, 526, 602, 679),
        4: (340, 378, 434, 490, 553, 616, 658),
        6: (438, 466, 517, 567, 616, 666, 719, 772, 822, 873, 910, 948),
    }
)
"""Bits a symbol. They are not in order: scheme 17 carries a little less than scheme 16."""
REPORT_BITS = _efficiencies(
    {2: (78, 120, 193, 308, 449, 602), 4: (378, 490, 616), 6: (466, 567, 666, 772, 873, 948)}
)
"""For reports 1 to 15. Report 0 means out of range."""

_REPORTED_ERRORS = 0.1  # the standard fixes this, whatever the sender's target
_OUT_OF_RANGE_DB = 2.0  # below the least report
_CERTAIN = 100.0  # a logarithm of odds, well short of overflow
_NUDGE_DB = 1e-9  # so that rounding cannot deny a report the scheme that it names


class Curves:
    """The chance of a block error, for one steepness k."""

    def __init__(self, steepness_per_db: float) -> None:
        self.steepness_per_db = steepness_per_db
        self._reports_db = self.needed_db(REPORT_BITS, _REPORTED_ERRORS)
        least_db = self._reports_db[0] - _OUT_OF_RANGE_DB
        self.estimates_db: list[float] = (np.r_[least_db, self._reports_db] + _NUDGE_DB).tolist()
        """The SINR that each report stands for."""

    def needed_db(self, bits: Vector, errors: float) -> Vector:
        """Return the SINR at which that share of blocks fails."""
        half_db = 1.06 * 10 * np.log10(2**bits - 1) + 1.15
        return half_db + math.log((1 - errors) / errors) / self.steepness_per_db

    def errors(self, sinr_db: Vector) -> Vector:
        """Return the chance that a block fails, with a last axis for the scheme."""
        spare_db = sinr_db[..., None] - self.needed_db(SCHEME_BITS, 0.5)
        odds: Vector = np.exp(np.minimum(self.steepness_per_db * spare_db, _CERTAIN))
        return 1 / (1 + odds)

    def reports(self, sinr_db: Vector) -> Vector:
        """Return what a receiver says of each SINR that it measures."""
        return np.searchsorted(self._reports_db, sinr_db, side="right").astype(float)


class Ladder:
    """Finds the highest scheme that meets a share of errors, or else the lowest."""

    def __init__(self, curves: Curves, errors: float) -> None:
        needed_db = curves.needed_db(SCHEME_BITS, errors)
        # The least that this scheme or any higher one needs is in order, and so can be bisected.
        self._rungs_db: list[float] = np.minimum.accumulate(needed_db[::-1])[::-1].tolist()[1:]

    def scheme(self, sinr_db: float) -> int:
        return bisect_right(self._rungs_db, sinr_db)
