"""The decision methods, with no peer. The solvers get random tables of four actions with four
outcomes each, at a discount of 0.99. Each advisor's tick is its mean over the example that
`choose` writes, simulator and process included, and start-up left out."""

from pathlib import Path

import numpy as np
from scipy import sparse

import steadyhand
from benchmarks.figures import Figure, timed
from steadyhand.plugins.solvers import mdp
from steadyhand.plugins.studies.choose import METHODS, write_example

ADVISORS = ("ucb", "linucb", "contextual-gp", "q-learning", "approximate-dp", "tree-search")


def random_tables(states):
    rng, pairs = np.random.default_rng(0), np.arange(4 * states).repeat(4)
    entries = np.full(pairs.size, 0.25), (pairs, rng.integers(states, size=pairs.size))
    return mdp.Mdp(rng.random((states, 4)), sparse.csr_array(entries, (4 * states, states)))


def measure(quick):
    for solver, states in (
        (mdp.value_iteration, 50_000),
        (mdp.policy_iteration, 50_000),
        (mdp.linear_programme, 2000),
    ):
        solver(random_tables(10), 0.99)  # which imports what it needs
        seconds = timed(solver, random_tables(10 if quick else states), 0.99)
        name = solver.__name__.replace("_", "-")
        yield Figure(f"`{name}`, {states:,} states", 1e3 * seconds, "ms")
    ticks = 2 if quick else 1000
    for name in ADVISORS[: 1 if quick else None]:
        site = steadyhand.load(write_example(METHODS[name], Path(name)))
        with site.open() as session:
            seconds = timed(session.run, ticks * site.settings.period)
        yield Figure(f"A tick of `{name}`", 1e3 * seconds / ticks, "ms")
