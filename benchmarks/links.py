"""The link and its policies, as the results and the tests run them."""

from functools import cache
from pathlib import Path

import numpy as np

import steadyhand
from steadyhand.plugins.plants.link.schemes import SCHEME_BITS
from steadyhand.runtime import registry
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.policies import call_optional, stream
from steadyhand.runtime.settings import settings_of
from steadyhand.runtime.spaces import Observation
from steadyhand.simulators.link.channel import SPELL_SLOTS

TEMPLATE = Path(steadyhand.__file__).parent / "plugins/templates/link.toml"
SLOTS = 5000
OPEN = {"plant.margin": 1e9}
POLICIES = {
    "ILLA": ("illa", {}),
    "OLLA": ("olla", {}),
    "OLLA, down 0.1": ("olla", {"down_db": 0.1}),
    "PI": ("olla-pi", {}),
    "BayesLA, greedy": ("bayes-la", {"form": "greedy"}),
    "BayesLA, closest": ("bayes-la", {"form": "closest"}),
    "BayesLA, capped": ("bayes-la", {}),
}
BY_SCENARIO = {
    "clean": {"down_db": 0.03, "aim": 0.02},
    "biased": {"down_db": 1, "aim": 0.05},
    "stale": {"down_db": 2, "aim": 0.1},
}


def link(scenario="clean", overrides=None, seed=0):
    overrides = {"simulator.scenario": scenario, **(overrides or {})}
    return steadyhand.load(TEMPLATE, overrides, advisors=[], seed=seed)


def policies(scenario):
    return POLICIES | {"OLLA, set by scenario": ("olla", BY_SCENARIO[scenario])}


def build(site, name, settings):
    plugin = registry.find(name, "advisor", "controller").load()
    policy = registry.build(plugin, site.plant, settings_of(plugin, settings, Path()))
    call_optional(policy, "seed", stream(site.settings.seed, "advisor"))
    return policy


def play(site, policy, slots=SLOTS):
    """The loop's own steps, with the policy in this process: several times faster than advice."""
    plant, simulator, period_s = site.plant, site.make_simulator(), site.settings.period
    before, action = None, plant.safe(None)
    for slot in range(slots):
        readings = Observation(plant.readings, simulator.read(), slot, 0.0)
        now = plant.estimate(before, readings, action)
        if before:
            call_optional(policy, "observe", Transition(before, action, now))
        before, action = now, plant.project(now, policy.propose(now)).action
        simulator.write(action)
        simulator.advance((slot + 1) * period_s)
    return simulator.outcome()


def measure(scenario, name, settings, runs, overrides=None):
    """Return throughput, block errors and violations, one row for each run."""
    sites = [link(scenario, overrides, seed) for seed in range(runs)]
    outcomes = [play(site, build(site, name, settings)) for site in sites]
    return np.array(
        [(o.figures["throughput"], o.figures["block_errors"], o.limit_violations) for o in outcomes]
    )


@cache
def knowing_the_sinr(scenario, runs):
    """Likewise, for the scheme that is expected to carry most at the true SINR."""
    rows = []
    for seed in range(runs):
        site = link(scenario, seed=seed)
        spells = map(site.make_simulator().channel.spell, range(SLOTS // SPELL_SLOTS))
        sinr_db, arrives, _ = map(np.concatenate, zip(*spells, strict=True))
        best = ((1 - site.plant.curves.errors(sinr_db)) * SCHEME_BITS).argmax(axis=1)
        arrived = arrives[np.arange(SLOTS), best]
        rows.append(((arrived * SCHEME_BITS[best]).mean(), 1 - arrived.mean(), 0))
    return np.array(rows)
