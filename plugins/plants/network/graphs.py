"""Symmetric couplings between nodes. None is held as an n-by-n matrix.

Each is called with one row for each node, and returns the coupling times those rows.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from steadyhand.runtime.spaces import Vector


class Graph(Protocol):
    def __call__(self, rows: Vector) -> Vector: ...


@dataclass(frozen=True, slots=True, eq=False)
class LowRank:
    """M = Σ strength·v·vᵀ, over the columns v of `patterns`."""

    patterns: Vector
    strengths: Vector

    def __call__(self, rows: Vector) -> Vector:
        return np.asarray(self.patterns.dot(self.strengths[:, None] * self.patterns.T.dot(rows)))


def mean_field(nodes: int) -> LowRank:
    """M = 11ᵀ/n, which gives each node the mean of all."""
    return LowRank(np.full((nodes, 1), nodes**-0.5), np.ones(1))


def waves(nodes: int, count: int) -> Vector:
    """Return orthonormal columns: a constant, half a cosine along the nodes, a whole one, ..."""
    columns = np.cos(np.pi * np.outer((np.arange(nodes) + 0.5) / nodes, np.arange(count)))
    return np.asarray(columns / np.linalg.norm(columns, axis=0))


@dataclass(frozen=True, slots=True)
class Ring:
    """The Laplacian of a ring: each node's excess over its two neighbours."""

    def __call__(self, rows: Vector) -> Vector:
        return -np.diff(rows, 2, axis=0, prepend=rows[-1:], append=rows[:1])

    @staticmethod
    def to_modes(rows: Vector) -> Vector:
        """The Hartley transform, which is its own inverse."""
        spectrum = np.fft.fft(rows, axis=0, norm="ortho")
        return np.asarray(spectrum.real - spectrum.imag)

    from_modes = to_modes


@dataclass(frozen=True, slots=True)
class Row:
    """The Laplacian of a path, whose eigenvectors are those of the cosine transform."""

    def __call__(self, rows: Vector) -> Vector:
        return -np.diff(rows, 2, axis=0, prepend=rows[:1], append=rows[-1:])

    @staticmethod
    def to_modes(rows: Vector) -> Vector:
        from scipy.fft import dct

        return np.asarray(dct(rows, axis=0, norm="ortho"))

    @staticmethod
    def from_modes(modes: Vector) -> Vector:
        from scipy.fft import idct

        return np.asarray(idct(modes, axis=0, norm="ortho"))


class Sparse:
    """The Laplacian or the adjacency matrix of undirected edges, each given once."""

    def __init__(
        self, nodes: int, ends: NDArray[np.intp], weights: Vector, *, laplacian: bool
    ) -> None:
        from scipy import sparse

        one_way = sparse.csr_array((weights, tuple(ends.T)), shape=(nodes, nodes))
        both = one_way + one_way.T - sparse.diags_array(one_way.diagonal())
        self._matrix = sparse.diags_array(both.sum(axis=1)) - both if laplacian else both

    def __call__(self, rows: Vector) -> Vector:
        return np.asarray(self._matrix @ rows)


@dataclass(frozen=True, slots=True)
class Polynomial:
    """H = Σ powers[k]·Mᵏ + mean·11ᵀ/n."""

    graph: Graph
    powers: tuple[float, ...]
    mean: float = 0.0

    def __call__(self, rows: Vector) -> Vector:
        total = self.powers[-1] * rows
        for coefficient in self.powers[-2::-1]:
            total = self.graph(total) + coefficient * rows
        return total + self.mean * rows.mean(axis=0) if self.mean else total
