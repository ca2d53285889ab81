"""The joint eigenspaces of the coupling M and the cost's weights Hq and Hr.

Mean-field and low-rank graphs keep only the eigenvectors that span their range; the *rest* of the
space is one eigenspace, reached by subtraction. A ring and a path have theirs in a fast transform.
Only an edge list, or a mix of graphs, needs all n eigenvectors as a matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.network.graphs import LowRank, Polynomial, Ring, Row
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Vector

MOST_DENSE_NODES = 2000
_SAME, _ZERO, _COMMUTES = 1e-9, 1e-12, 1e-7  # each as a share of the matrix's size


class Basis(Protocol):
    """Orthonormal eigenvectors V. Both methods take and return one row for each node or mode."""

    def to_modes(self, rows: Vector) -> Vector: ...

    def from_modes(self, modes: Vector) -> Vector: ...


@dataclass(frozen=True, slots=True)
class Columns:
    vectors: Vector

    def to_modes(self, rows: Vector) -> Vector:
        return np.asarray(self.vectors.T.dot(rows))

    def from_modes(self, modes: Vector) -> Vector:
        return np.asarray(self.vectors.dot(modes))


@dataclass(frozen=True, slots=True)
class Spectrum:
    basis: Basis
    space_of: NDArray[np.intp]
    """The eigenspace of each of the basis's modes."""
    values: Vector
    """A row for each eigenspace, in rising order: the eigenvalues of M, Hq and Hr there."""
    sizes: NDArray[np.intp]
    rest: int | None = None
    """The eigenspace that the basis leaves out. M is zero there."""

    def apply(self, matrices: Vector, rows: Vector) -> Vector:
        """Return Σ V·Vᵀ·rows·matrixᵀ over the eigenspaces, given a matrix for each."""
        modes, own = self.basis.to_modes(rows), matrices[self.space_of]
        if self.rest is None:
            return self.basis.from_modes(np.einsum("mij,mj->mi", own, modes))
        common = matrices[self.rest]
        beyond = self.basis.from_modes(np.einsum("mij,mj->mi", own - common, modes))
        return np.asarray(rows.dot(common.T) + beyond)


def decompose(nodes: int, coupling: Polynomial, hq: Polynomial, hr: Polynomial) -> Spectrum:
    """Raise an `InputError` unless the three commute."""
    operators = (coupling, hq, hr)
    graphs = {each.graph for each in operators if len(each.powers) > 1}
    if len(graphs) == 1 and isinstance(graph := coupling.graph, Ring | Row):
        every_mode = graph.from_modes(np.ones((nodes, 1)))
        values = np.hstack([graph.to_modes(each(every_mode)) for each in operators])
        return Spectrum(graph, *_grouped(values))

    patterns = [graph.patterns for graph in graphs if isinstance(graph, LowRank)]
    if len(patterns) == len(graphs):
        span = _orthonormal(np.hstack([*patterns, np.ones((nodes, 1))]))
    elif nodes <= MOST_DENSE_NODES:
        span = np.eye(nodes)
    else:
        message = (
            f"an edge list or a mix of graphs may have {MOST_DENSE_NODES:,} nodes, as it needs "
            "every eigenvector. Give fewer, or one graph by its name."
        )
        raise InputError(Problem("nodes", message))
    scales = [np.linalg.norm(each(span), axis=0).max() + abs(each.powers[0]) for each in operators]
    vectors = _diagonalising(span, operators, scales)
    values = _eigenvalues(vectors, operators, scales)
    outside = np.tile([each.powers[0] for each in operators], (nodes - len(values), 1))
    return _without_the_rest(vectors, *_grouped(np.vstack([values, outside])))


def _orthonormal(columns: Vector) -> Vector:
    lengths = np.linalg.norm(columns, axis=0)
    span, weights, _ = np.linalg.svd(columns / np.where(lengths, lengths, 1), full_matrices=False)
    return np.asarray(span[:, weights > _ZERO])


def _diagonalising(
    span: Vector, operators: Sequence[Polynomial], scales: Sequence[float]
) -> Vector:
    """Where an eigenvalue repeats, any basis suits that matrix, so the next one chooses."""
    if not operators or span.shape[1] == 1:
        return span
    values, turn = np.linalg.eigh(span.T @ operators[0](span))
    blocks = np.hsplit(span @ turn, np.flatnonzero(np.diff(values) > _SAME * scales[0]) + 1)
    return np.hstack([_diagonalising(block, operators[1:], scales[1:]) for block in blocks])


def _eigenvalues(
    vectors: Vector, operators: Sequence[Polynomial], scales: Sequence[float]
) -> Vector:
    columns = []
    for name, operator, scale in zip(("graph", "hq", "hr"), operators, scales, strict=True):
        images = operator(vectors)
        columns.append(values := np.einsum("nm,nm->m", vectors, images))
        errors = np.linalg.norm(images - vectors * values, axis=0)
        if errors.max() > _COMMUTES * scale:
            others = "the graph" if name == "hq" else "the graph and hq"
            eigenvalue = _snapped(columns[0])[errors.argmax()]
            message = (
                f"it does not commute with {others}: it mixes the modes at the graph's eigenvalue "
                f"{eigenvalue:.6g} with others. Give only `powers` of the plant's graph."
            )
            raise InputError(Problem(name, message))
    return np.column_stack(columns)


def _grouped(values: Vector) -> tuple[NDArray[np.intp], Vector, NDArray[np.intp]]:
    """Return the eigenspace of each row, and each eigenspace's values and size."""
    ranks = np.zeros(len(values), dtype=np.intp)
    for column in values.T:
        order = np.lexsort((column, ranks))
        apart = np.diff(column[order]) > _SAME * np.abs(column).max()
        ranks[order] = np.append(0, np.cumsum(apart | (np.diff(ranks[order]) > 0)))
    _, first, sizes = np.unique(ranks, return_index=True, return_counts=True)
    return ranks, _snapped(values)[first], sizes


def _snapped(values: Vector) -> Vector:
    return np.where(np.abs(values) > _ZERO * np.abs(values).max(axis=0), values, 0.0)


def _without_the_rest(
    vectors: Vector, space_of: NDArray[np.intp], values: Vector, sizes: NDArray[np.intp]
) -> Spectrum:
    """The rest is what `vectors` do not span, or else the largest eigenspace where M is zero."""
    spanned, null_sizes = vectors.shape[1], sizes * (values[:, 0] == 0)
    if spanned < len(space_of):
        rest = int(space_of[-1])
    elif null_sizes.any():
        rest = int(null_sizes.argmax())
    else:
        return Spectrum(Columns(vectors), space_of, values, sizes)
    kept = np.flatnonzero(space_of[:spanned] != rest)
    return Spectrum(Columns(vectors[:, kept]), space_of[kept], values, sizes, rest)
