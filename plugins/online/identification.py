"""Linear models from random excitation e, which serves as the instrument.

    Σ (x' − A·x − B·u)·(e_t; …; e_{t−k})ᵀ = 0

The error falls as 1/√N for any bounded disturbance that is independent of e, under feedback and
saturation too, since u is the applied input. Plain least squares stays biased if the disturbance
is correlated in time. From outputs alone, Ho and Kalman's method (1966) gives a model up to a
change of basis, for a stable plant.
"""

import numpy as np

from steadyhand.runtime.spaces import Vector

_LEAST_LAGS = 4
_USUAL_LAGS = 30  # a slow mode shows only in what the excitation did long ago
_STEPS_PER_LAG = 20  # with more instruments than this allows, least squares' bias creeps back


def lagged(series: Vector, lags: int) -> Vector:
    """Return rows (s_t; …; s_{t−lags+1}), with zeros before the start."""
    padded = np.vstack([np.zeros((lags - 1, series.shape[1])), series])
    return np.hstack([padded[lags - 1 - lag : len(padded) - lag] for lag in range(lags)])


def regress(targets: Vector, regressors: Vector, instruments: Vector | None) -> Vector:
    """Return the coefficients, one row a target. Means are taken out, as a constant disturbance.

    Raises a ValueError if the data cannot tell the regressors apart.
    """
    targets, regressors = targets - targets.mean(axis=0), regressors - regressors.mean(axis=0)
    scale = np.abs(regressors).max(axis=0).clip(1e-300)
    regressors = regressors / scale
    if instruments is not None:
        targets, regressors = instruments.T @ targets, instruments.T @ regressors
    solution, _, rank, _ = np.linalg.lstsq(regressors, targets, rcond=1e-8)
    if rank < scale.size:
        raise ValueError("the inputs did not move on their own, or some state never moved")
    return np.asarray(solution.T / scale)


def from_states(
    states: Vector, inputs: Vector, following: Vector, excitation: Vector | None
) -> tuple[Vector, Vector]:
    """Return A and B. With no excitation this is plain least squares."""
    size = states.shape[1]
    lags = max(_LEAST_LAGS, size + 1, min(_USUAL_LAGS, len(states) // _STEPS_PER_LAG))
    instruments = None if excitation is None else lagged(excitation, lags)
    a, b = np.hsplit(regress(following, np.hstack([states, inputs]), instruments), [size])
    return a.copy(), b.copy()  # a view would round otherwise than a saved copy of it


def from_outputs(
    inputs: Vector, following: Vector, excitation: Vector | None, order: int
) -> tuple[Vector, Vector, Vector]:
    """Return A, B and C. `following` is the output a tick after each input."""
    lags = 2 * max(5, 2 * order)
    instruments = None if excitation is None else lagged(excitation, lags)
    responses = regress(following, lagged(inputs, lags), instruments)
    return ho_kalman(np.hsplit(responses, lags), order)


def ho_kalman(responses: list[Vector], order: int) -> tuple[Vector, Vector, Vector]:
    """Take CB, CAB, CA²B and so on."""
    side, (outputs, inputs) = len(responses) // 2, responses[0].shape
    now, later = (np.block([responses[i + k :][:side] for i in range(side)]) for k in (0, 1))
    left, values, right = np.linalg.svd(now)
    scale = np.sqrt(values[:order])
    seen, reached = left[:, :order] * scale, scale[:, None] * right[:order]
    a = np.linalg.pinv(seen) @ later @ np.linalg.pinv(reached)
    return a, reached[:, :inputs], seen[:outputs]
