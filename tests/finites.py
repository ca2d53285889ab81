"""Finite plants for tests, and a learner run on one in the test's own process."""

from contextlib import closing
from pathlib import Path

import numpy as np

from steadyhand import Site, Transition
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.policies import call_optional
from steadyhand.simulators.conformance import AdvisorTests

HEADER = "state,action,next,chance,cost\n"


def finite(table, safe="a0", plant=None, **sections):
    plant = {"use": "finite", "safe": safe, **({"table": table} if table else {}), **(plant or {})}
    tables = {"site": {"period": "1s"}, "plant": plant, "controller": {"use": "fixed"}}
    return Site(Path("site.toml"), tables | sections)


def random_problem(seed, states=5, actions=3):
    """Return chances by state, action and next state; costs; and both as a table."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.full(states, 0.3), (states, actions))
    costs = rng.normal(size=(states, actions))
    chances[0, 1] = 1 / states
    rows = [
        f"s{s},a{a},s{after},{chance:.17g},{costs[s, a]:.17g}"
        for (s, a, after), chance in np.ndenumerate(chances)
        if (s, a) != (0, 1)
    ]
    rows.insert(states, f"s0,a1,*,,{costs[0, 1]:.17g}")
    return chances, costs, HEADER + "\n".join(rows)


def advisor(site, use, **settings):
    policy = AdvisorTests().build(
        Site(site.path, site.document | {"advisors": {"it": {"use": use, **settings}}})
    )
    call_optional(policy, "seed", np.random.default_rng(0))
    return policy


def play(site, policy, ticks, *, combiner=False):
    """Return each tick's true cost and its action, and the summary."""
    costs, actions = [], []
    with closing(Episode(with_learner(site, {}, combiner=combiner), 0)) as episode:
        for _ in range(ticks):
            record, cost = episode.step(policy.propose(episode.observation))
            step = Transition(record.observation, record.applied, episode.observation)
            call_optional(policy, "observe", step)
            costs.append(cost)
            actions.append(record.applied[0])
        return np.array(costs), np.array(actions), episode.summary()
