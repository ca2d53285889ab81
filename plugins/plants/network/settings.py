"""The `[plant]` table of a network."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from steadyhand.plugins.plants.battery.settings import PackSettings, Share
from steadyhand.plugins.plants.network.edges import LARGEST_WEIGHT, Edge
from steadyhand.runtime.settings import NonNegative, Number, Positive, Section, site_file

MOST_NODES = 200_000
_WIDEST_NODE, _HIGHEST_RANK = 12, 100

NodeRow = Annotated[list[Number], Field(min_length=1, max_length=_WIDEST_NODE)]
NodeMatrix = Annotated[
    list[NodeRow],
    Field(min_length=1, max_length=_WIDEST_NODE),
    BeforeValidator(lambda value: [[value]] if isinstance(value, int | float) else value),
]
"""Row by row. A number stands for a matrix of one."""
Limits = Annotated[NodeRow, BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


def _nodes(value: object) -> int | tuple[str, ...]:
    if isinstance(value, list) and 0 < len(value) <= MOST_NODES:
        for name in value:
            if not (isinstance(name, str) and re.fullmatch(r"(?![\d.]+$)\S(.{0,60}\S)?", name)):
                raise ValueError(f'found {name!r:.40}. Give short names, such as "room-1".')
        [(name, count)] = Counter(name.casefold() for name in value).most_common(1)
        if count > 1:
            raise ValueError(f"{name!r} is there twice. Give each node its own name.")
        return tuple(value)
    if type(value) is int and 0 < value <= MOST_NODES:
        return value
    raise ValueError(f"found {value!r:.40}. Give a count from 1 to {MOST_NODES:,}, or names.")


def _edges(value: object, info: ValidationInfo) -> tuple[Edge, ...] | Path:
    if isinstance(value, str):
        return site_file(value, info)
    if not isinstance(value, list) or not value:
        raise ValueError('give a list such as [[1, 2], [2, 3, 0.5]], or a file: "edges.csv".')
    return tuple(map(_edge, value))


def _edge(value: object) -> Edge:
    match value:
        case [start, end]:
            return str(start), str(end), 1.0
        case [start, end, int() | float() as weight] if not isinstance(weight, bool):
            if math.fabs(weight) <= LARGEST_WEIGHT:
                return str(start), str(end), float(weight)
    raise ValueError(f"found {value!r:.60}. Give two nodes and any weight, as in [1, 2, 0.5].")


class GraphSettings(Section):
    kind: Literal["mean-field", "ring", "path", "low-rank", "edges"] = Field(
        "edges", description="A ring and a path are Laplacians; a mean field takes the mean."
    )
    strengths: list[Number] | None = Field(
        None,
        min_length=1,
        max_length=_HIGHEST_RANK,
        description="For low rank: the graph is the sum of strength·v·vᵀ over its patterns v.",
    )
    patterns: list[list[Number]] | None = Field(
        None,
        description="For low rank: a row for each strength, with a number for each node. Default: "
        "a constant, then ever faster cosines along the nodes, each of length 1.",
    )
    edges: Annotated[tuple[Edge, ...] | Path, PlainValidator(_edges)] | None = Field(
        None,
        description="`[from, to]` or `[from, to, weight]` for each, or a CSV file with those "
        "titles. Nodes go by name, or by number from 1.",
    )
    matrix: Literal["laplacian", "adjacency"] = Field(
        "laplacian", description="Which matrix of the edges is meant."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_word_or_a_list(cls, value: object) -> object:
        if isinstance(value, list) or (isinstance(value, str) and "." in value):
            return {"edges": value}
        return {"kind": re.sub("[ _]", "-", value.lower())} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        keys = {"low-rank": ("strengths", "patterns"), "edges": ("edges", "matrix")}
        own = keys.get(self.kind, ())
        for key in sorted(self.model_fields_set - {"kind", *own}):
            kind = next(kind for kind in keys if key in keys[kind])
            raise ValueError(f'{key} belongs with kind = "{kind}". Give that, or remove it.')
        if self.kind == "low-rank" and not self.strengths:
            raise ValueError(
                'it needs strengths. Give { kind = "low-rank", strengths = [1, 0.5] }.'
            )
        if self.kind == "edges" and not self.edges:
            raise ValueError("it has neither a kind nor edges. Give one of them.")
        return self


class Weights(Section):
    powers: list[Number] = Field(
        [1], min_length=1, max_length=8, description="The shares of I, M, M², and so on."
    )
    mean: Number = Field(0, description="The share of 11ᵀ/n, which weighs the mean of all nodes.")
    graph: GraphSettings | None = Field(None, description="Its M. Default: the plant's.")

    @model_validator(mode="before")
    @classmethod
    def _from_its_powers(cls, value: object) -> object:
        if isinstance(value, int | float):
            value = [value]
        return {"powers": value} if isinstance(value, list) else value


class Batteries(PackSettings):
    target_charge: Share = Field(0.5, description="The share at which each is to be held.")
    drift_kwh: Positive = Field(
        0.4,
        description="How far its own loads and solar move its charge in an hour, as a standard "
        "deviation.",
    )

    @model_validator(mode="after")
    def _can_reach_its_target(self) -> Self:
        low, high = self.charge_range
        if not low <= self.target_charge <= high:
            raise ValueError(f"target_charge is out of reach. Give {low:g} to {high:g}.")
        return self


class Feeder(Section):
    import_limit_kw: NonNegative = Field(description="The most that the batteries may take in all.")
    export_limit_kw: NonNegative = Field(description="The most that they may feed in.")
    per_battery: bool = Field(
        False, description="Multiply both by the number of batteries, to study fleets of any size."
    )
    margin: Share = Field(
        0.02, lt=1, description="The share of both that is kept clear, for the inverters' error."
    )


class NetworkSettings(Section):
    nodes: Annotated[int | tuple[str, ...], PlainValidator(_nodes)] = Field(
        description="How many there are, or a list of their names."
    )
    graph: GraphSettings = Field(
        description='M: a kind such as "ring", a list of edges, their CSV file, or a table.'
    )
    a: NodeMatrix | None = Field(None, description="A node's state matrix. Not for batteries.")
    b: NodeMatrix | None = Field(None, description="Its input matrix. Not for batteries.")
    d: NodeMatrix | None = Field(None, description="How states act through M. Default: zero.")
    e: NodeMatrix | None = Field(None, description="How inputs act through M. Default: zero.")
    q: NodeMatrix | None = Field(None, description="A node's state cost. Default: the identity.")
    r: NodeMatrix | None = Field(None, description="Its input cost. Default: the identity.")
    hq: Weights = Field(
        default_factory=lambda: Weights.model_validate({}),
        description="Couples the nodes' state costs: a list of `powers`, or a table. Default: I.",
    )
    hr: Weights = Field(
        default_factory=lambda: Weights.model_validate({}),
        description="Likewise for their input costs.",
    )
    average: bool = Field(False, description="Divide the cost by the number of nodes.")
    noise: Positive | None = Field(
        None, description="The standard deviation of each state's disturbance a tick. Default: 1."
    )
    input_low: Limits | None = Field(None, description="The least of each of a node's inputs.")
    input_high: Limits | None = Field(None, description="The greatest of each.")
    batteries: Batteries | None = Field(
        None, description="Makes each node a battery, in place of a, b, d, e, noise and the limits."
    )
    feeder: Feeder | None = Field(None, description="What the batteries share.")

    def names(self) -> tuple[str, ...]:
        if isinstance(self.nodes, tuple):
            return self.nodes
        word = "battery" if self.batteries else "node"
        return tuple(f"{word}-{number + 1}" for number in range(self.nodes))
