"""From a network's settings to its graphs and matrices."""

from collections.abc import Sequence

import numpy as np

from steadyhand.plugins.plants.linear.matrices import check_costs, check_inputs, matrices_of
from steadyhand.plugins.plants.network import graphs
from steadyhand.plugins.plants.network.edges import graph_of
from steadyhand.plugins.plants.network.model import System
from steadyhand.plugins.plants.network.settings import GraphSettings, NetworkSettings
from steadyhand.runtime.problems import InputError, Problem, Problems

_OF_OTHER_NODES = ("a", "b", "d", "e", "noise", "input_low", "input_high")


def system_of(settings: NetworkSettings, period_s: float) -> System:
    """Raise an `InputError` with every mistake that the settings show by themselves."""
    _check_keys(settings)
    problems, names = Problems(), settings.names()
    a, b = settings.a or [[1.0]], settings.b or [[1.0]]
    if settings.batteries:
        b = [[settings.batteries.charge_efficiency * period_s / 3600]]
    states, inputs = len(a), len(b[0])
    given = {
        "a": (a, states, states),
        "b": (b, states, inputs),
        "d": (settings.d or [[0.0] * states] * states, states, states),
        "e": (settings.e or [[0.0] * inputs] * states, states, inputs),
        "q": (settings.q, states, states),
        "r": (settings.r, inputs, inputs),
    }
    matrices = matrices_of(given, problems)
    check_costs(matrices, problems)
    if settings.input_low and settings.input_high:
        check_inputs(settings.input_low, settings.input_high, inputs, problems)

    graph: graphs.Graph = graphs.Ring()
    with problems.under("graph"):
        graph = _graph(settings.graph, names)
    weights, share = {}, 1 / len(names) if settings.average else 1.0
    for key, table in (("hq", settings.hq), ("hr", settings.hr)):
        with problems.under(f"{key}.graph"):
            own = graph if table.graph in (None, settings.graph) else _graph(table.graph, names)
            powers = tuple(share * power for power in table.powers)
            weights[key] = graphs.Polynomial(own, powers, share * table.mean)
    problems.raise_any()
    return System(len(names), graph, **matrices, hq=weights["hq"], hr=weights["hr"])


def _check_keys(settings: NetworkSettings) -> None:
    problems, given = Problems(), settings.model_fields_set
    if settings.batteries:
        for key in (key for key in _OF_OTHER_NODES if key in given):
            problems.add(key, "it follows from [plant.batteries]. Remove one or the other.")
        if not settings.feeder:
            problems.add("feeder", "missing. Add it, with import_limit_kw and export_limit_kw.")
    else:
        for key in (key for key in ("a", "b", "input_low", "input_high") if key not in given):
            problems.add(key, "missing, and it has no default. Add it, or [plant.batteries].")
        if settings.feeder:
            problems.add("feeder", "only batteries have one. Remove it, or add [plant.batteries].")
    problems.raise_any()


def _graph(settings: GraphSettings, names: Sequence[str]) -> graphs.Graph:
    if settings.edges:
        return graph_of(settings.edges, names, laplacian=settings.matrix == "laplacian")
    if settings.strengths:
        return _low_rank(settings.strengths, settings.patterns, len(names))
    if settings.kind == "mean-field":
        return graphs.mean_field(len(names))
    return graphs.Ring() if settings.kind == "ring" else graphs.Row()


def _low_rank(
    strengths: list[float], patterns: list[list[float]] | None, nodes: int
) -> graphs.LowRank:
    rank = len(strengths)
    if rank > nodes:
        raise InputError(Problem("strengths", f"there are {rank}. Give at most one for each node."))
    if patterns is None:
        return graphs.LowRank(graphs.waves(nodes, rank), np.array(strengths))
    if len(patterns) != rank or any(len(row) != nodes for row in patterns):
        message = f"give {rank} rows of {nodes} numbers, to match strengths and nodes."
        raise InputError(Problem("patterns", message))
    return graphs.LowRank(np.array(patterns).T, np.array(strengths))
