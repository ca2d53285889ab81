"""An edge list, from the site file or a CSV file, checked against the plant's nodes."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from steadyhand.plugins.files.table import read_table
from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.plants.network.graphs import Sparse
from steadyhand.runtime.problems import Problems, suggest

Edge: TypeAlias = tuple[str, str, float]
Complain: TypeAlias = Callable[[int, str], None]

LARGEST_WEIGHT = 1e15
_ENDS = {"from": ("from", "source", "node 1"), "to": ("to", "target", "node 2")}
_MOST_PROBLEMS = 25


def graph_of(edges: Sequence[Edge] | Path, names: Sequence[str], *, laplacian: bool) -> Sparse:
    if isinstance(edges, Path):
        return _read(edges, names, laplacian)
    problems = Problems()
    graph = _built(
        enumerate(edges), names, laplacian, lambda at, text: problems.add(f"edges.{at}", f"{text}.")
    )
    Problems(problems[:_MOST_PROBLEMS]).raise_any()
    return graph


def _read(path: Path, names: Sequence[str], laplacian: bool) -> Sparse:
    columns = read_table(path, read_text(path), _ENDS, {"weight": ("weight", "weights")})
    starts, ends = columns.texts("from"), columns.texts("to")
    weights: Sequence[float | None] = [1.0] * len(starts)
    if columns.has("weight"):
        weights = columns.numbers("weight", -LARGEST_WEIGHT, LARGEST_WEIGHT)
    elif columns.unread and starts:
        message = f'no column is titled "weight". Give {columns.unread[0]!r:.40} that title'
        columns.refuse(0, None, f"{message}, or remove it for weights of 1")
    edges = (
        (row, (start, end, weight))
        for row, (start, end, weight) in enumerate(zip(starts, ends, weights, strict=True))
        if start and end and weight is not None
    )
    graph = _built(edges, names, laplacian, lambda row, text: columns.complain(row, None, text))
    columns.raise_any()
    return graph


def _built(
    edges: Iterable[tuple[int, Edge]], names: Sequence[str], laplacian: bool, complain: Complain
) -> Sparse:
    """A list may give each edge from both ends, as long as the two agree."""
    numbers = {f"{at + 1}{tail}": at for at in range(len(names)) for tail in ("", ".0")}
    known = numbers | {name.casefold(): at for at, name in enumerate(names)}
    weights: dict[tuple[int, int], float] = {}
    strangers: set[str] = set()
    for row, (*ends, weight) in edges:
        start, end = (known.get(each.casefold()) for each in ends)
        if start is None or end is None:
            stranger = ends[start is not None]
            if len(strangers) < _MOST_PROBLEMS and stranger not in strangers:
                complain(row, f"there is no node {stranger!r:.40}. {_hint(stranger, names)}")
            strangers.add(stranger)
        elif (start, end) in weights:
            complain(row, "this edge is given twice. Keep one, with the whole weight")
        elif (back := weights.get((end, start), weight)) != weight:
            complain(row, f"its weight is {weight:g}, and {back:g} the other way. Make them agree")
        elif laplacian and start == end:
            complain(row, 'a Laplacian has no loops. Remove it, or give matrix = "adjacency"')
        else:
            weights[start, end] = weight
    once = {(min(pair), max(pair)): weight for pair, weight in weights.items()}
    pairs = np.array(list(once), dtype=np.intp).reshape(-1, 2)
    return Sparse(len(names), pairs, np.array(list(once.values())), laplacian=laplacian)


def _hint(stranger: str, names: Sequence[str]) -> str:
    if stranger.lstrip("-").replace(".", "").isdigit():
        return f"Nodes are numbered from 1 to {len(names)}, as plant.nodes says"
    return f"{suggest(stranger, names)} plant.nodes gives the names"
