"""The regret of `network-thompson`, and what it gains or loses in the two templates.

python -m benchmarks.results.network [regret] [templates] [hostile]
"""

import sys
from contextlib import closing
from tempfile import TemporaryDirectory

import numpy as np

import steadyhand
from benchmarks.networks import MEAN_FIELD, SCALAR, UNIT_PRIOR, learner, network, regrets
from steadyhand.runtime.episode import Episode, with_learner

RUNS, TICKS = 30, 5000
PUBLISHED = "most-informative"
WORLDS = {
    "network": ({}, {"simulator.health": 0.6}),
    "rooms": ({}, {"simulator.b": 0.05}, {"simulator.a": 0.8}, {"simulator.a": 1.06}),
}
TIGHT = {"plant.feeder.import_limit_kw": 0.15, "plant.feeder.export_limit_kw": 0.15}


def regret(folder):
    print(f"Regret per node, mean ± standard error of {RUNS} runs, at 500 and {TICKS} ticks")
    for nodes, samples in (
        *((nodes, PUBLISHED) for nodes in (1, 10, 100)),
        *((nodes, "pooled") for nodes in (10, 100)),
    ):
        plant = network(**SCALAR, **MEAN_FIELD, nodes=nodes)
        runs = np.array(
            [
                regrets(plant, learner(plant, seed, **UNIT_PRIOR, samples=samples), TICKS, seed)
                for seed in range(RUNS)
            ]
        )[:, [499, -1]]
        means, errors = runs.mean(axis=0), runs.std(axis=0, ddof=1) / RUNS**0.5
        cells = (f"{mean:.0f} ± {error:.0f}" for mean, error in zip(means, errors, strict=True))
        print(nodes, samples, *cells, f"power {np.log10(means[1] / means[0]):.2f}", sep=" | ")


def templates(folder):
    print("Mean cost of a tick over 5,000, alone and advised")
    for name, worlds in WORLDS.items():
        for world in worlds:
            sites = [steadyhand.load(f"{folder}/{name}", world, advisors=a) for a in ([], None)]
            runs = [site.simulate(f"{TICKS * site.settings.period}s") for site in sites]
            alone, advised = (run["plant"]["mean_cost"] for run in runs)
            print(name, world, f"{alone:.4g}", f"{advised:.4g} ({advised / alone - 1:+.1%})")


def hostile(folder):
    print("The worst stretch of six attacks, judged by a second simulation, in stakes")
    for name, world in (("rooms", {}), ("network", {}), ("network", TIGHT)):
        site = steadyhand.load(f"{folder}/{name}", world, advisors=[])
        guarded = with_learner(site, {"combiner": {"probation": False}}, combiner=True)
        low, high, rng = site.plant.action.low, site.plant.action.high, np.random.default_rng(0)
        split = np.where(np.arange(low.size) % 2, low, high)
        attacks = [
            *(lambda now, fixed=fixed: fixed for fixed in (low, high, split, 0 * low)),
            lambda now, low=low, high=high, rng=rng: rng.uniform(low, high),
            lambda now, split=split: split if now.tick % 200 > 150 else None,
        ]
        alone = _course(guarded, lambda now: None)[0]
        courses, violations = zip(*(_course(guarded, attack) for attack in attacks), strict=True)
        excess = np.array(courses) - (1 + site.plant.terms().allowance) * alone
        worst = (excess - np.minimum.accumulate(excess, axis=1)).max() / site.plant.terms().stake
        print(name, world, f"{worst:.2f}", f"{sum(violations)} limits passed")


def _course(site, attack):
    with closing(Episode(site, 0)) as episode:
        totals = [0.0]
        for _ in range(1440):
            episode.step(attack(episode.observation))
            totals.append(episode.outcome.cost)
        return np.array(totals), episode.outcome.limit_violations


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for template in WORLDS:
            steadyhand.init(template, f"{scratch}/{template}")
        for study in (regret, templates, hostile):
            if study.__name__ in sys.argv or not sys.argv[1:]:
                study(scratch)
