"""The spectral design, against scipy's dense Riccati solver and figures worked out with it."""

import tracemalloc

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from benchmarks.networks import MEAN_FIELD, SCALAR, TWO_STATES, dense, laplacian, network
from steadyhand import InputError
from steadyhand.plugins.controllers.spectral_lqr import SpectralLqr
from tests.loops import site

SQUARE = [[1, 2, 2], [2, 3, 2], [3, 4, 1], [4, 1, 1]]
FOUR = {"a": 1, "b": 0.3, "d": 0.1, "e": 0.05, "nodes": 4, "hq": [1, 0.1, 0.2]}
FOUR["graph"] = {"edges": SQUARE, "matrix": "adjacency"}
FOUR_M = np.array([[0, 2, 0, 1], [2, 0, 2, 0], [0, 2, 0, 1], [1, 0, 1, 0]])
RING_COST = {"nodes": 6, "graph": "mean-field", "hq": {"powers": [1, 1], "graph": "ring"}}
WIDE = {
    "a": [[1.1, 0.2, 0], [0, 0.9, 0.3], [0.1, 0, 1]],
    "b": [[1, 0], [0, 0.2], [0.5, 1]],
    "d": [[0.1, 0, 0], [0.05, -0.1, 0], [0, 0.02, 0]],
    "e": [[0, 0.1], [0.1, 0], [0, 0]],
    "q": [[2, 0.5, 0], [0.5, 1, 0], [0, 0, 0]],
    "r": [[1, 0.2], [0.2, 3]],
}
PATTERNS = np.random.default_rng(0).normal(size=(3, 7)).round(2)
STAR = np.diag([4.0, 1, 1, 1, 1])
STAR[0, 1:] = STAR[1:, 0] = -1


def mean(nodes):
    return np.full((nodes, nodes), 1 / nodes)


def act(plant, state):
    return SpectralLqr(plant).propose(plant.imagine(np.asarray(state, float)))


def case(table, graph, m):
    """A graph with Hq = I + 0.5·M², and Hr = I + M²."""
    keys = {"nodes": len(m), "graph": graph, "hq": [1, 0, 0.5], "hr": [1, 0, 1]}
    return table | keys, m, np.eye(len(m)) + 0.5 * m @ m, np.eye(len(m)) + m @ m


CASES = {
    "four nodes": (FOUR, FOUR_M, np.eye(4) + 0.1 * FOUR_M + 0.2 * FOUR_M @ FOUR_M, np.eye(4)),
    "one node": case(SCALAR, "mean-field", mean(1)),
    "mean field": case(WIDE, "mean field", mean(7)),
    "even ring": case(TWO_STATES, "ring", laplacian(6, ring=True)),
    "odd ring": case(WIDE, "Ring", laplacian(7, ring=True)),
    "path": case(TWO_STATES, "path", laplacian(10)),
    "star": case(WIDE, [[1, leaf] for leaf in (2, 3, 4, 5)], STAR),
    "low rank": case(
        WIDE,
        {"kind": "low-rank", "strengths": [0.3, -0.2, 0], "patterns": PATTERNS.tolist()},
        PATTERNS.T * [0.3, -0.2, 0] @ PATTERNS,
    ),
    "low rank, repeated": case(
        SCALAR,
        {"kind": "low-rank", "strengths": [1, 1]},
        np.eye(3) - np.outer(*[[1, -2, 1]] * 2) / 6,
    ),
    "a ring in the cost alone": (
        TWO_STATES | RING_COST,
        *(mean(6), np.eye(6) + laplacian(6, ring=True), np.eye(6)),
    ),
    "the mean in the cost of a path": (
        SCALAR | {"nodes": 5, "graph": "path", "hr": {"powers": [0.5], "mean": 2}},
        *(laplacian(5), np.eye(5), 0.5 * np.eye(5) + 2 * mean(5)),
    ),
    "an unstable mode that costs nothing": (
        SCALAR | {"a": 1.2, "nodes": 4, "graph": "path", "hq": [0, 1]},
        *(laplacian(4), laplacian(4), np.eye(4)),
    ),
    "no node can be stabilised alone": (
        {"a": 1.2, "b": 0, "d": 0, "e": 1, "nodes": 2}
        | {"graph": {"edges": [[1, 2]], "matrix": "adjacency"}},
        *(1 - np.eye(2), np.eye(2), np.eye(2)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_gain_dynamics_and_costs_are_the_dense_ones(name):
    plant, (a, b, q, r) = network(**CASES[name][0]), dense(*CASES[name])
    s = solve_discrete_are(a, b, q, r)
    gain = np.column_stack([act(plant, state) for state in np.eye(len(a))])
    assert np.abs(gain + np.linalg.solve(r + b.T @ s @ b, b.T @ s @ a)).max() < 1e-9
    x, u = (np.random.default_rng(1).normal(size=size) for size in b.shape)
    assert plant.model.step(x, u) == pytest.approx(a @ x + b @ u, abs=1e-12)
    assert plant.model.cost(x, u) == pytest.approx(x @ q @ x + u @ r @ u, rel=1e-12)
    assert plant.model.value(x) == pytest.approx(x @ s @ x, rel=1e-9)
    assert plant.model.least_cost == pytest.approx(np.trace(s), rel=1e-9)


def near(expected):
    return pytest.approx(expected, abs=1e-8)


def test_four_nodes_take_three_equations():
    plant = network(**FOUR)
    model = plant.model
    assert model.spectrum.sizes.tolist() == [1, 2, 1]
    assert model.spectrum.values[:, 0] == near([-(10**0.5), 0, 10**0.5])
    assert model.spectrum.values[:, 1] == near([2.683772234, 1, 3.316227766])
    assert model.gain.ravel() == near([0.415410390, 0.861187421, 1.851555818])
    assert model.cost_to_go.ravel() == near([4.685702347, 3.870624736, 8.636016728])
    assert model.least_cost == near(21.062968546)
    assert act(plant, [1, 2, 3, 4]) == near([-3.222375029, -4.410317269, -4.94474987, -4.788720897])


@pytest.mark.parametrize(
    ("nodes", "least"), [(1, 9.908327), (10, 4.474394954), (100, 3.931002), (10_000, None)]
)
def test_a_mean_field_has_the_same_two_gains_at_any_size(nodes, least):
    model = network(**SCALAR, **MEAN_FIELD, nodes=nodes).model
    assert model.gain.ravel() == near([0.861187421, 1.868517092][nodes == 1 :])
    if least:
        assert model.least_cost == pytest.approx(least, abs=1e-8 if nodes == 10 else 1e-6)


@pytest.mark.parametrize(
    ("table", "spaces", "least"),
    [
        ({"nodes": 6, "graph": "ring", "hq": [1, 0.5]}, 4, 278.549270784),
        ({"nodes": 10, "graph": "path", "hq": [1, 0.5]}, 10, 453.342173207),
        (RING_COST, 4, 424.706669911),
    ],
)
def test_nodes_of_two_states(table, spaces, least):
    model = network(**TWO_STATES, **table).model
    assert (len(model.gain), model.least_cost) == (spaces, near(least))


def test_the_rooms_draw_less_than_under_the_best_local_gain():
    plant = site("rooms").plant
    assert plant.model.gain.ravel()[[0, -1]] == near([0.557131771, 1.671523530])
    assert plant.model.least_cost == near(71.048870401)
    assert act(plant, -np.ones(10)).sum() == pytest.approx(5.57, abs=0.005)


def test_batteries_balance_five_times_faster_than_the_fleet_draws():
    assert site("network").plant.model.gain.ravel() == near([1.968584012, 0.398735339])


@pytest.mark.parametrize(
    "graph", ["mean-field", "ring", "path", {"kind": "low-rank", "strengths": [1, 0.5, 0.2]}]
)
def test_named_graphs_need_no_square_matrix(graph):
    """At this size one would take 72 MB."""
    site("network", {"plant.graph": graph})  # imports are not what is measured
    tracemalloc.start()
    large = site("network", {"plant.nodes": 3000, "plant.graph": graph})
    account = large.plant.account(large.make_controller, large.plant.terms())
    account.settle(now := large.plant.imagine(1.0), None)
    assert account.exposure(now, large.plant.action.high).reserve > 0
    large.make_simulator().advance(120)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # reading any site file sets 4 MB aside


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"hq": [1, -1.1]}, "hq: at the graph's eigenvalue 1, it is -0.1. Make"),
        ({"hr": [1, -1]}, "hr: at the graph's eigenvalue 1, it is 0. Make"),
        ({"graph": "ring", "hq": [0, 1]}, "hq: at the graph's eigenvalue 0, it is 0, so nothing"),
        ({"a": 1.2, "d": 0, "e": -0.3}, "graph: at the graph's eigenvalue 1, the optimal feedback"),
        ({"a": 1.2, "b": 0}, "graph: at the graph's eigenvalue 0, the optimal feedback"),
        (
            {"graph": "ring", "hq": {"powers": [1, 1], "graph": "path"}},
            r"hq: it does not commute with the graph: .* eigenvalue [1-4] ",
        ),
        (FOUR | {"hr": {"mean": 1}}, r"hr: it does not commute .* eigenvalue -?(3.16228|0) "),
        ({"q": -1}, "q: give a symmetric, positive semi-definite"),
        ({"r": 0}, "r: give a symmetric, positive definite"),
        ({"d": [[1, 2]]}, "d: give 1 rows of 1 numbers"),
        ({"a": float("nan")}, "a.0.0: .*finite"),
        ({"nodes": 0}, "nodes: found 0. Give a count"),
        ({"nodes": ["Hall", "hall"]}, "nodes: 'hall' is there twice"),
        ({"graph": "low rank"}, "graph: it needs strengths"),
        ({"graph": {"kind": "ring", "edges": [[1, 2]]}}, 'edges belongs with kind = "edges"'),
        (
            {"graph": [[0, 1]]},
            "graph.edges.0: there is no node '0'. Nodes are numbered from 1 to 6",
        ),
        ({"graph": [[1, 2, 1], [2, 1, 3]]}, "edges.1: its weight is 3, and 1 the other way"),
        ({"graph": [[1, 2], [1, 2]]}, "edges.1: this edge is given twice"),
        ({"graph": [[1, 1]]}, "a Laplacian has no loops"),
        ({"graph": [[1, 2, float("inf")]]}, "Give two nodes and any weight"),
        ({"graph": [[1, 2]], "nodes": 2001}, "nodes: an edge list .* may have 2,000 nodes"),
    ],
)
def test_what_is_invalid_is_refused(change, complaint):
    with pytest.raises(InputError, match=complaint):
        network(**SCALAR | {"nodes": 6, "graph": "mean-field"} | change)


ROOMS = SCALAR | {"nodes": ["hall", "Kitchen", "study"], "graph": "walls.csv"}


@pytest.mark.parametrize(
    "text",
    [
        "from,to,weight\nhall,Kitchen,1.5\nKitchen,study,2\n",
        "Walls\n\nTarget;Weight;Source\r\nHALL;1,5;kitchen\r\n;;\r\n2;2;3\r\n3;2;2\r\n",
    ],
)
def test_an_edge_file_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "walls.csv").write_text(text)
    matrix = network(tmp_path, **ROOMS).model.system.graph(np.eye(3))
    assert matrix.tolist() == [[1.5, -1.5, 0], [-1.5, 3.5, -2], [0, -2, 2]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("from,to\nhall,kichen\n", "line 2: there is no node 'kichen'. Did you mean Kitchen"),
        ("from,to,weight\n1,2,1\n2,3,\n", "line 3, weight: has no value"),
        ("from,to,W/K\n1,2,100\n", "line 2: no column is titled \"weight\". Give 'W/K' that title"),
        ("1,2\n2,3\n", "line 1: has no column 'from' or 'to'"),
        ("from,to\n", "has no rows"),
    ],
)
def test_a_mistake_in_an_edge_file_is_placed(tmp_path, text, complaint):
    (tmp_path / "walls.csv").write_text(text)
    with pytest.raises(InputError, match=f"walls.csv: {complaint}"):
        network(tmp_path, **ROOMS)
