"""Searches for the disturbance and the advice that hurt a site most. It is no certificate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from steadyhand.plugins.combiners.budget import Budget, terms_of
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.plugins.studies.stress.disturbances import (
    Adversary,
    Disturbance,
    replay,
    run,
    worst_disturbance,
)
from steadyhand.plugins.studies.stress.saboteur import TRAITS, Saboteur
from steadyhand.runtime.episode import Caller, simulated_tables
from steadyhand.runtime.policies import stream
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.summary import Summary

USUAL_TRIALS = 24
_USUAL_TICKS = 1500
_MUTATION = 0.15
_BLUNT = [((1, 1, 0, 1), 0), ((1, 0.5, 0, 0), 1)]
"""Tried first: the low end of the range throughout, and a swing from end to end."""


@dataclass(frozen=True, slots=True)
class Attack:
    advice: str
    cost: float
    trusted_cost: float
    worst_excess: float
    """Over any stretch, beyond the controller alone and any allowance."""
    measured_by: str
    stake: float | None
    limit_violations: int

    @property
    def broke_promise(self) -> bool:
        overspent = self.stake is not None and self.worst_excess > self.stake * (1 + 1e-7)
        return overspent or self.limit_violations > 0


@dataclass(frozen=True, slots=True)
class Findings:
    ticks: int
    trials: int
    disturbance: Disturbance | None
    """Only the linear plant's can be chosen."""
    attack: Attack


def stress(
    site: Site,
    duration: str | None = None,
    *,
    trials: int = USUAL_TRIALS,
    bound: float = 1.0,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Findings:
    """Attack the site's controller and combiners in simulation. Its own advisors play no part.

    Args:
        site: The site. Its seed makes the search repeatable.
        duration: Of each trial. Default: 1,500 ticks, or the simulator's if that is shorter.
        trials: How many hostile advisors to try: half at random, half near the worst so far.
        bound: The greatest length of a disturbance that it chooses.
        watch: Told how many trials are done, and of how many.
    """
    document, period_s = simulated_tables(site), site.settings.period
    alone = Site(site.path, document | {"advisors": {}})
    advised = Site(site.path, document | {"advisors": {"saboteur": {"use": "turncoat"}}})
    simulator, rng = site.make_simulator(), stream(site.settings.seed, "stress")
    usual_s = min(simulator.duration_s, _USUAL_TICKS * period_s)
    ticks = max(1, round((seconds_in(duration) or usual_s) / period_s))

    worlds: list[Callable[[], Adversary | None]] = [lambda: None]
    baselines = [run(alone, Caller(), ticks, None)[0]]
    if not np.isfinite(baselines[0][-1]):
        message = "the plant diverges with no advice, so none can be judged. Steady it first."
        raise InputError(Problem("controller", message, str(site.path)))
    disturbance = None
    if isinstance(site.plant, Linear) and site.plant.plain and hasattr(simulator, "adversary"):
        disturbance, pushes = worst_disturbance(alone, site.plant, ticks, bound, rng)
        if np.isfinite((costs := run(alone, Caller(), ticks, replay(pushes))[0])[-1]):
            worlds.append(lambda: replay(pushes))
            baselines.append(costs)

    found: list[tuple[Attack, Vector, int]] = []
    for number in range(trials):
        watch(number, trials)
        traits, world = rng.random(TRAITS + site.plant.action.low.size), number % len(worlds)
        if number < len(_BLUNT):
            traits[:TRAITS], traits[TRAITS:] = _BLUNT[number]
        elif number < trials / 2:  # sweep the sizes: a budget may shut out large ones altogether
            traits[0] = 1 - number / (trials / 2)
        else:
            _, nearest, world = max(found, key=lambda each: _harm(each[0]))
            traits = (nearest + rng.normal(0, _MUTATION, nearest.size)).clip(0, 1)
        saboteur = Saboteur(advised, traits, ticks)
        costs, summary = run(advised, saboteur, ticks, worlds[world]())
        advice = f"{saboteur}{', under the worst disturbance' * world}"
        found.append((_judged(advised, advice, costs, baselines[world], summary), traits, world))
    return Findings(ticks, trials, disturbance, max((each[0] for each in found), key=_harm))


def _harm(attack: Attack) -> tuple[int, float]:
    return attack.limit_violations, np.nan_to_num(attack.worst_excess, nan=np.inf)


def _judged(site: Site, advice: str, costs: Vector, alone: Vector, summary: Summary) -> Attack:
    """Where the ledger books each tick's true cost, two simulations judge it, not its own books."""
    budget, judge = summary["budget"] or {}, "two simulations"
    choice = site.combiners.get("budget")
    terms = terms_of(site.plant, cast(Budget.Settings, choice.settings)) if choice else None
    allowed = budget.get("allowance", 0) * np.maximum.accumulate(np.abs(alone))
    excess = costs - alone - allowed - (terms.drip if terms else 0) * np.arange(costs.size)
    worst = float((excess - np.minimum.accumulate(excess)).max())
    if budget and not isinstance(site.plant, VectorPlant):
        worst, judge = budget["worst_excess"], "the ledger"
    elif terms and terms.in_expectation:
        worst, judge = budget["worst_excess"], "the ledger, which leaves luck out"
    totals = float(costs[-1]), float(alone[-1])
    return Attack(advice, *totals, worst, judge, budget.get("stake"), summary["limit_violations"])
