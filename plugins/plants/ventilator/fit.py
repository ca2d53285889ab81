"""Least squares on y = p₀ + R·q + E·V over one breath, from a broad prior."""

from typing import NamedTuple

import numpy as np

from steadyhand.plugins.plants.ventilator.state import State
from steadyhand.runtime.state import Stateful

_PRIOR_MEAN = np.array([5.0, 20.0, 50.0])
_PRIOR_DEVIATION = np.array([10.0, 15.0, 50.0])
_NOISE_VARIANCE = 0.04  # the sensor's 0.08², and the valve model's error


class Lung(NamedTuple):
    start_cmh2o: float
    resistance: float
    """In cmH2O/(L/s), as the sensor sees it."""
    elastance: float
    """In cmH2O/L."""


class LungFit(Stateful):
    kept = ("_mean", "_covariance")

    def __init__(self) -> None:
        self._mean = _PRIOR_MEAN.copy()
        self._covariance = np.diag(_PRIOR_DEVIATION**2)

    def add(self, state: State) -> None:
        """Take a sample, if the model holds for it."""
        if state.fresh and state.sealed:
            regressors = np.array([1.0, state.flow_lps, state.volume_ml / 1000])
            spread = self._covariance @ regressors
            gain = spread / (_NOISE_VARIANCE + regressors @ spread)
            self._mean += gain * (state.pressure_cmh2o - regressors @ self._mean)
            self._covariance -= gain[:, None] * spread

    def lung(self, deviations: float = 0.0) -> Lung:
        """Return the estimate, with each figure raised by so many standard deviations."""
        return Lung(*(self._mean + deviations * np.sqrt(self._covariance.diagonal())).tolist())
