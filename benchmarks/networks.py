"""Networks that tests and benchmarks share, their dense equivalents, and a learner's regret."""

from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from steadyhand.plugins.advisors.network_thompson.advisor import NetworkThompson
from steadyhand.plugins.plants.network.plant import Network
from steadyhand.runtime.contracts import Context, Transition
from steadyhand.runtime.settings import validate

SCALAR = {"a": 1, "b": 0.3, "d": 0.5, "e": 0.2}
TWO_STATES = {
    "a": [[1, 0.1], [0, 1]],
    "b": [[0.005], [0.1]],
    "d": [[0, 0], [-0.02, -0.01]],
    "e": [[0], [0.01]],
}
MEAN_FIELD = {"graph": "mean-field", "hq": [1, 0.5], "hr": [1, 0.5], "average": True}
UNIT_PRIOR = {"prior_mean": [[1, 1]], "prior_spread": 1, "slowest": 0.99}


def network(directory=Path(), **table):
    """Build the plant, with limits too wide to bind unless they are given."""
    wide = [1e9] * np.atleast_2d(table.get("b", 0)).shape[1]
    limits = {"input_low": [-each for each in wide], "input_high": wide}
    settings = validate(Network.Settings, limits | table, directory)
    return Network(Context(1.0, ZoneInfo("UTC")), settings)


def laplacian(nodes, *, ring=False):
    links = np.eye(nodes, k=1) + ring * np.eye(nodes, k=1 - nodes)
    return np.diag((links + links.T).sum(axis=1)) - links - links.T


def dense(table, m, hq, hr):
    """Return A, B, Q and R of the whole network as one system."""
    a, b, d, e = (np.atleast_2d(table[name]).astype(float) for name in "abde")
    q, r = table.get("q", np.eye(len(a))), table.get("r", np.eye(b.shape[1]))
    each = np.eye(len(m))
    return (
        np.kron(each, a) + np.kron(m, d),
        np.kron(each, b) + np.kron(m, e),
        np.kron(hq, q),
        np.kron(hr, r),
    )


def learner(plant, seed=0, **settings):
    advisor = NetworkThompson(plant, validate(NetworkThompson.Settings, settings, Path()))
    advisor.seed(np.random.default_rng([seed, 0]))
    return advisor


def regrets(truth, advisor, ticks, seed=0):
    """Return the running sum of the advisor's cost beyond the optimum's, under the same noise."""
    model, rng = truth.model, np.random.default_rng([seed, 1])
    seen, best, excess = truth.imagine(0.0), np.zeros(truth.state_size), np.zeros(ticks)
    for tick in range(ticks):
        action, optimal = advisor.propose(seen)["action"], model.feedback(best)
        excess[tick] = model.cost(seen["state"], action) - model.cost(best, optimal)
        noise = truth.nodes.noise * rng.standard_normal(best.size)
        best = model.step(best, optimal) + noise
        after = truth.imagine(model.step(seen["state"], action) + noise, tick + 1)
        advisor.observe(Transition(seen, action, seen := after))
    return excess.cumsum()
