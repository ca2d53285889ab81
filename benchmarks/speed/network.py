"""Design is the building of a `network` plant of 300 two-state nodes from its settings, the median
of nine. python-control's `dlqr`, with slycot, solves the same problem once as one dense system, and
the two gains must agree to 1e-8. The fleet is the `network` template with only `plant.nodes`
changed, so its advisor's process and `budget` run. Its design is the whole of `steadyhand.load`,
and its ticks are those of `steadyhand sim`, with the command's start-up counted in.
"""

import statistics

import control
import numpy as np

import steadyhand
from benchmarks.figures import Figure, timed
from benchmarks.networks import MEAN_FIELD, TWO_STATES, dense, laplacian, network
from benchmarks.usage import growth, of_command

FLEET = 10_000


def design(name, table, matrices, at_least):
    ours = statistics.median(timed(network, **table) for _ in range(9))
    whole, found = dense(table, *matrices), []
    theirs = timed(lambda: found.extend(control.dlqr(*whole, method="slycot")))
    model = network(**table).model
    gain = np.column_stack([-model.feedback(state) for state in np.eye(model.state_size)])
    assert np.abs(gain - found[0]).max() < 1e-8
    what, peer = f"Design, {table['nodes']} nodes on a {name}", ("dlqr", 1e3 * theirs)
    return Figure(what, 1e3 * ours, "ms", peer, theirs / ours, at_least=at_least)


def simulated(path, nodes, ticks, *options):
    return of_command(
        "sim", path, "--set", f"plant.nodes={nodes}", "--for", f"{ticks}min", *options
    )


def measure(quick):
    nodes, ticks = (30, 50) if quick else (300, 1440)
    each, row, mean = np.eye(nodes), laplacian(nodes), np.full((nodes, nodes), 1 / nodes)
    table = TWO_STATES | {"nodes": nodes}
    yield design("path", table | {"graph": "path", "hq": [1, 0.5]}, (row, each + row / 2, each), 50)
    weights = (each + mean / 2) / nodes
    yield design("mean field", table | MEAN_FIELD, (mean, weights, weights), 300)

    path = steadyhand.init("network", "fleet")
    seconds = timed(steadyhand.load, path, {"plant.nodes": FLEET})
    yield Figure("Design, 10,000 batteries", seconds, "s", at_most=1)
    fleet = simulated(path, FLEET, ticks)
    yield Figure("10,000 batteries", ticks / fleet.wall_s, "ticks/s", at_least=100)
    hostile = simulated(path, FLEET, ticks // 2, "--advisor", "turncoat")
    yield Figure("With a hostile advisor", ticks // 2 / hostile.wall_s, "ticks/s", at_least=100)
    usual, tenfold = (simulated(path, size, ticks // 10) for size in (FLEET, 10 * FLEET))
    yield from growth("100,000 batteries", usual, tenfold)
