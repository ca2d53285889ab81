"""Bayesian optimisation of a policy's declared settings: GP-UCB (Srinivas and others, 2010).

Every candidate meets the same training episodes. The site's own settings are tried first, so the
result is no worse on those episodes. Nothing is guaranteed on any other.
"""

from contextlib import closing
from copy import deepcopy
from itertools import product

import numpy as np
import tomli_w
from scipy.stats import qmc, rankdata

from steadyhand.plugins.solvers import gp
from steadyhand.plugins.studies.compare.runs import Job
from steadyhand.plugins.studies.compare.workers import Cores
from steadyhand.plugins.studies.train.ground import Ground
from steadyhand.plugins.studies.train.knobs import knobs_of
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.runtime.advisors.brief import brief_for
from steadyhand.runtime.episode import simulated_tables
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import settings_of
from steadyhand.runtime.sitefile import Table, assign
from steadyhand.runtime.spaces import Vector

_ROUNDS, _SEEDS, _CANDIDATES = 20, 2, 2048
_DARING = 2.0  # standard deviations
_HEADER = (
    "# Use this file with --advisor, or paste it into the site file under [advisors.NAME].\n"
    "# Any path in it is relative to the site file.\n"
)


def tune(ground: Ground, lesson: Lesson) -> bytes:
    """Tune the site's first advisor or, if it has none, its controller in an advisor's seat."""
    site, directory = ground.site, ground.site.path.parent
    table = next(iter(site.document.get("advisors", {}).values()), site.document["controller"])
    brief = brief_for("tuned", table, directory, site.plant.context, None, 0)
    knobs = knobs_of(settings_of(brief.advisor.load(), brief.section, directory), lesson.ranges)
    rounds = lesson.rounds or _ROUNDS
    opening = qmc.LatinHypercube(len(knobs), seed=ground.rng).random(max(2, rounds // 3))
    places, tables = [np.array([knob.place() for knob in knobs])], [table]
    with closing(Cores(lesson.jobs)) as cores:
        costs = [_cost(ground, cores, table, must_run=True)]
        for number in range(rounds):
            lesson.watch(number, rounds)
            explored = number >= len(opening)
            places.append(
                _most_promising(places, costs, ground.rng) if explored else opening[number]
            )
            values = {k.name: k.value(float(at)) for k, at in zip(knobs, places[-1], strict=True)}
            tables.append(table | values)
            costs.append(_cost(ground, cores, tables[-1]))
    return (_HEADER + tomli_w.dumps(tables[int(np.argmin(costs))])).encode()


def _cost(ground: Ground, cores: Cores, table: Table, *, must_run: bool = False) -> float:
    """With no combiner to soften it. Settings that fail, or pass a limit, cost infinitely much."""
    document, jobs = simulated_tables(ground.site), []
    document |= {"advisors": {"tuned": table}, "combiner": {"use": "limits-only"}}
    for period, number in product(ground.periods, range(_SEEDS)):
        tables = deepcopy(document)
        assign(tables, {**period.overrides, "site.seed": ground.seed(number)})
        jobs.append(Job(ground.site.path.absolute(), tables, period.duration_s))
    results = [result for _, result in cores.run(jobs)]
    if must_run and (failure := next((r.failure for r in results if r.failure), None)):
        raise InputError(Problem("", f"the policy fails as it stands: {failure}"))
    sound = [r.summary["cost"] for r in results if r.summary and not r.summary["limit_violations"]]
    return float(sum(sorted(sound))) if len(sound) == len(jobs) else np.inf


def _most_promising(places: list[Vector], costs: list[float], rng: np.random.Generator) -> Vector:
    """The model fits ranks, since one unstable setting would flatten every other difference."""
    size = len(places[0])
    samples = gp.Samples(np.array(places), rankdata(costs), np.ones(len(costs)))
    nearby = places[int(np.argmin(costs))] + 0.1 * rng.standard_normal((_CANDIDATES, size))
    candidates = np.vstack([rng.random((_CANDIDATES, size)), nearby.clip(0, 1)])
    mean, deviation = gp.predict(samples, gp.fitted_shape(samples), candidates)
    best: Vector = candidates[np.argmin(mean - _DARING * deviation)]
    return best
