"""Gaussian-process regression on points in about the unit box (Rasmussen and Williams, 2006).

    m = kᵀ(K + s²/n)⁻¹y        v = 1 − kᵀ(K + s²/n)⁻¹k

y is standardised, and each is the mean of n samples. The kernel is a product of Matérn 5/2 factors,
one for each coordinate. Their lengths and the noise s² are the most probable under weak priors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

from steadyhand.runtime.spaces import Vector

_LENGTH, _NOISE = 0.5, 0.05  # the medians of log-normal priors
_LENGTH_SPREAD, _NOISE_SPREAD = 1.0, 3.0
_LENGTHS, _NOISES = (0.02, 20), (1e-5, 10)
_MOST_STEPS = 25


@dataclass(frozen=True, slots=True)
class Samples:
    points: Vector
    values: Vector
    """The mean of the samples at each point."""
    counts: Vector
    scatter: float = 0.0
    """The squares of all samples about those means, summed."""

    def standardised(self) -> tuple[Vector, float, float]:
        """Return y, and the mean and the scale that it is measured by."""
        mean = float(self.values.mean())
        scale = float(np.sqrt(self.values.var() + self.scatter / self.counts.sum())) or 1.0
        return (self.values - mean) / scale, mean, scale


def usual_shape(dimensions: int) -> Vector:
    """A shape is the length of each coordinate, and then s²."""
    return np.append(np.full(dimensions, _LENGTH), _NOISE)


def kernel(points: Vector, others: Vector, shape: Vector) -> Vector:
    return _kernel(_distances(points, others, shape))


def predict(samples: Samples, shape: Vector, points: Vector) -> tuple[Vector, Vector]:
    """Return the mean at each point, and its standard deviation."""
    values, mean, scale = samples.standardised()
    noisy = kernel(samples.points, samples.points, shape) + np.diag(
        shape[-1] / samples.counts + 1e-9
    )
    sides = np.column_stack([values, kernel(samples.points, points, shape)])
    solved = solve_triangular(np.linalg.cholesky(noisy), sides, lower=True, check_finite=False)
    variances = (1 - (solved[:, 1:] ** 2).sum(axis=0)).clip(0)
    return mean + scale * solved[:, 0] @ solved[:, 1:], scale * np.sqrt(variances)


def fitted_shape(samples: Samples) -> Vector:
    size = samples.points.shape[1]
    start, bounds = np.log(usual_shape(size)), np.log([*[_LENGTHS] * size, _NOISES])
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-5}
    best = minimize(_surprise, start, (samples,), "L-BFGS-B", True, bounds=bounds, options=options)
    shape: Vector = np.exp(best.x)
    return shape


def _surprise(logs: Vector, samples: Samples) -> tuple[float, Vector]:
    """Return twice the negative log posterior of a shape's logarithms, and its gradient."""
    shape, (values, _, scale) = np.exp(logs), samples.standardised()
    distances = _distances(samples.points, samples.points, shape)
    clean, noise = _kernel(distances), shape[-1] / samples.counts
    factor = cho_factor(clean + np.diag(noise + 1e-9), check_finite=False)
    inverse = cho_solve(factor, np.eye(values.size), check_finite=False)
    weights = inverse @ values
    repeats, scatter = samples.counts.sum() - values.size, samples.scatter / scale**2 / shape[-1]
    spreads = np.append(np.full(logs.size - 1, _LENGTH_SPREAD), _NOISE_SPREAD)
    oddness = (logs - np.log(usual_shape(logs.size - 1))) / spreads
    surprise = values @ weights + 2 * np.log(factor[0].diagonal()).sum()
    surprise += repeats * logs[-1] + scatter + oddness @ oddness

    pull = inverse - np.outer(weights, weights)
    slopes = distances**2 * (1 + distances) / (3 + distances * (3 + distances))
    by_length = (pull * clean * slopes).sum(axis=(1, 2))
    by_noise = pull.diagonal() @ noise + repeats - scatter
    return float(surprise), np.append(by_length, by_noise) + 2 * oddness / spreads


def _distances(points: Vector, others: Vector, shape: Vector) -> Vector:
    """Return √5·|x − x'|/length, by coordinate, point and other."""
    ours, theirs = (np.ascontiguousarray((5**0.5 * x / shape[:-1]).T) for x in (points, others))
    return np.abs(ours[:, :, None] - theirs[:, None])


def _kernel(distances: Vector) -> Vector:
    factors = 1 + distances * (1 + distances / 3)
    return factors.prod(axis=0) * np.exp(-distances.sum(axis=0))  # type: ignore[no-any-return]
