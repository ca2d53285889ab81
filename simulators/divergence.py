"""Ends a simulation whose state runs away, long before any arithmetic on it overflows."""

import logging

import numpy as np

from steadyhand.runtime.spaces import Vector

log = logging.getLogger(__name__)

_LARGEST = 1e30  # far beyond any setting, and within what an advisor's float32 holds


def has_diverged(state: Vector, tick: int) -> bool:
    """If so, the user is told, and the caller must step no further."""
    if np.vdot(state, state) < _LARGEST**2:
        return False
    log.warning(
        "The simulated plant diverged: its state passed %g at tick %d, so the run ends there, "
        "at an infinite cost. Check that the controller can steady the true plant within the "
        "limits on its inputs.",
        _LARGEST,
        tick,
    )
    return True
