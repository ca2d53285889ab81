"""Sums runs up by scenario and contender.

Savings are paired with the baseline's run of the same seed, so the luck that both share cancels.
Intervals are Student's, at 95%, over seeds: they say nothing of periods that were not run.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from steadyhand.plugins.studies.compare.design import HINDSIGHT, Entry
from steadyhand.plugins.studies.compare.runs import Result

BySeed = dict[int, Result]


@dataclass(frozen=True, slots=True)
class Standing:
    """One row of the table. A figure that cannot be known is None."""

    scenario: str
    contender: str
    runs: int
    failed: int
    cost: float | None = None
    cost_margin: float | None = None
    """Half the width of the interval."""
    saving: float | None = None
    """The baseline's cost less this one's."""
    saving_margin: float | None = None
    saving_pct: float | None = None
    """Of the size of the baseline's mean cost."""
    saving_margin_pct: float | None = None
    gap_closed_pct: float | None = None
    """Of the hindsight optimum's saving."""
    followed_pct: float | None = None
    limit_violations: int | None = None
    verdict: str = "failed"
    plant: Mapping[str, float | None] = field(default_factory=dict)
    """The mean of each figure that the plant wants compared."""


def grouped(runs: Sequence[tuple[Entry, Result]]) -> dict[str, dict[str, BySeed]]:
    """Return the results by scenario, contender and seed, in the study's order."""
    groups: dict[str, dict[str, BySeed]] = defaultdict(lambda: defaultdict(dict))
    for entry, result in runs:
        if result.summary or result.failure:
            groups[entry.scenario][entry.contender][entry.seed] = result
    return groups


def standings(runs: Sequence[tuple[Entry, Result]], figures: Sequence[str]) -> list[Standing]:
    rows = []
    for scenario, contenders in grouped(runs).items():
        baseline = next(iter(contenders.values()))
        gaps = savings(contenders.get(HINDSIGHT, {}), baseline)
        rows += [_standing(scenario, *each, baseline, gaps, figures) for each in contenders.items()]
    return rows


def costs(results: BySeed) -> dict[int, float]:
    return {seed: result.summary["cost"] for seed, result in results.items() if result.summary}


def savings(results: BySeed, baseline: BySeed) -> dict[int, float]:
    theirs = costs(baseline)
    return {seed: theirs[seed] - cost for seed, cost in costs(results).items() if seed in theirs}


def margin(values: Sequence[float]) -> float | None:
    """There is none where seeds change nothing, as in a replay: that is one sample, not many."""
    if len(set(values)) < 2:
        return None
    from scipy.special import stdtrit

    count = len(values)
    return float(stdtrit(count - 1, 0.975)) * statistics.stdev(values) / math.sqrt(count)


def _standing(
    scenario: str,
    name: str,
    results: BySeed,
    baseline: BySeed,
    gaps: dict[int, float],
    figures: Sequence[str],
) -> Standing:
    summaries = [result.summary for result in results.values() if result.summary]
    if not summaries:
        return Standing(scenario, name, 0, len(results), plant=dict.fromkeys(figures))
    own, saved = list(costs(results).values()), savings(results, baseline)
    saving = statistics.fmean(saved.values()) if saved else None
    spread = margin(list(saved.values()))
    scale = abs(statistics.fmean(costs(baseline)[seed] for seed in saved)) if saved else 0.0
    both = saved.keys() & gaps.keys()
    ran = name != HINDSIGHT
    heard = [
        s["advice"] for s in summaries if ran and s["advice"]["followed"] + s["advice"]["altered"]
    ]
    ticks = sum(summary["ticks"] for summary in summaries) if heard else 0
    return Standing(
        scenario,
        name,
        runs=len(own),
        failed=len(results) - len(own),
        cost=statistics.fmean(own),
        cost_margin=margin(own),
        saving=saving,
        saving_margin=spread,
        saving_pct=_percent(saving, scale),
        saving_margin_pct=_percent(spread, scale),
        gap_closed_pct=_percent(sum(saved[s] for s in both), sum(gaps[s] for s in both)),
        followed_pct=_percent(sum(advice["followed"] for advice in heard), ticks),
        limit_violations=sum(summary["limit_violations"] for summary in summaries) if ran else None,
        verdict="baseline" if results is baseline else _verdict(saving, spread) if ran else "bound",
        plant={key: _mean([s.get("plant", {}).get(key) for s in summaries]) for key in figures},
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def _percent(part: float | None, whole: float) -> float | None:
    return 100 * part / whole if part is not None and whole > 0 else None


def _verdict(saving: float | None, spread: float | None) -> str:
    if saving is None:
        return "no baseline"
    if spread is None:
        return "same" if saving == 0 else f"{'better' if saving > 0 else 'worse'} (one sample)"
    return "unclear" if abs(saving) <= spread else "better" if saving > 0 else "worse"
