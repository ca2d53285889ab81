"""What a report says, as plain data for report.js."""

import math
from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from steadyhand.plugins.pages.charts import Chart, series, worth_drawing
from steadyhand.plugins.studies.report.course import Course, Points, Totals
from steadyhand.plugins.studies.report.survey import Survey
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run, differences
from steadyhand.runtime.sinks.contract import Event

_MOST_ROWS = 500


def findings(recording: Recording, last_s: float) -> dict[str, Any]:
    """Cover the runs that are of the same site and kind as the latest."""
    end = recording.latest_minute()
    if end is None:
        message = "holds no tick yet. Let the loop run for a few seconds."
        raise InputError(Problem("", message, str(recording.path)))
    latest = next(run for run in recording.runs if run.id == end.run)
    runs = {
        run.id: run
        for run in recording.runs
        if run.kind == latest.kind and not differences(run.site, latest.site)
    }
    survey = Survey(recording, [*runs.values()], end.last_time - last_s)
    course, since = survey.course, survey.course["time"].min()
    gaps = [gap for gap in recording.gaps() if gap.run in runs and gap.end >= since]
    return {
        "site": {key: latest.site[key] for key in ("name", "timezone", "period_s", "controller")},
        "kind": latest.kind,
        "other_runs": len(recording.runs) - len(runs),
        "start": since,
        "end": end.last_time,
        **{
            name: _total(course, name)
            for name in (*Totals._fields, "ticks", "overruns", "followed")
        },
        "terms": end.budget,
        "lowest_balance": np.fmin.reduce(course["balance"]),
        "longest_tick_us": course["tick_us"].max(),
        "modes": survey.modes.most_common(),
        "reasons": survey.reasons.most_common(_MOST_ROWS),
        "loads": [
            {"name": name, "value": share * limit, "limit": limit, "unit": unit}
            for (name, limit, unit), share in survey.peaks.items()
        ],
        "alarms": _latest(sorted(survey.alarms.values(), key=lambda alarm: alarm.last_time)),
        "gaps": _latest([gap._asdict() for gap in gaps]),
        "runs": _latest([_of_a_run(runs[number], span) for number, span in survey.spans.items()]),
        "events": _events(recording.events(runs), since),
        "plots": _plots(course, survey.finest(), latest),
    }


def _total(course: Course, column: str) -> float:
    values = course[column]
    return float(np.nansum(values)) if np.isfinite(values).any() else math.nan


def _latest(rows: list[Any]) -> dict[str, Any]:
    return {"count": len(rows), "rows": rows[: -_MOST_ROWS - 1 : -1]}


def _of_a_run(run: Run, span: tuple[float, float]) -> dict[str, Any]:
    return {
        "start": span[0],
        "end": span[1],
        "reloaded": run.reloaded,
        "clean": run.clean,
        "advisors": list(run.site["document"].get("advisors", {})),
        "summary": run.summary,
    }


def _events(events: Iterable[Event], since: float) -> dict[str, Any]:
    """Routine events must not crowd out the warnings, so each kind has its own share."""
    counts: Counter[bool] = Counter()
    kept: dict[bool, deque[Any]] = {kind: deque(maxlen=_MOST_ROWS) for kind in (False, True)}
    for order, event in enumerate(events):
        if event.time >= since:
            counts[routine := event.level == "info"] += 1
            kept[routine].append((order, event))
    rows = [event._asdict() for _, event in sorted([*kept[False], *kept[True]], reverse=True)]
    return {"count": counts.total(), "warnings": counts[False], "rows": rows}


def _plots(course: Course, finest: Course, run: Run) -> dict[str, Any]:
    coarse, fine = Points(course), Points(finest)
    excess = fine.running("booked_cost") - fine.running("trusted_cost")
    cost = [
        Chart("Cost so far", "", [series("Cost", fine.running("cost"))]),
        Chart("Above the trusted baseline, as booked", "", [series("Excess", excess, "advised")]),
        Chart("Balance, at its lowest", "", [series("Balance", fine.least("balance"), "good")]),
    ]
    followed = 100 * fine.mean(finest["followed"] / finest["ticks"])
    advice = [Chart("Advice followed", "% of ticks", [series("Followed", followed)])]
    if run.site.get("adds_up") or run.site["action_size"] == 1:
        lines = [
            series("Trusted", fine.mean(finest["trusted"]), "trusted"),
            series("Advised", fine.mean(finest["advised"]), "advised"),
            series("Applied", fine.mean(finest["applied"])),
        ]
        advice.insert(0, Chart("Action, in all", run.action.unit, lines))
    load = Chart("Highest load", "% of its limit", [series("Load", 100 * coarse.peak("load"))], 100)
    timing = [
        series("Longest tick", fine.peak("tick_us") / 1000),
        series("Latest wake-up", fine.peak("lateness_us") / 1000, "advised"),
    ]
    return {
        name: {"time": points.time, "charts": worth_drawing(charts)}
        for name, points, charts in (
            ("cost", fine, cost),
            ("advice", fine, advice),
            ("limits", coarse, [load]),
            ("timing", fine, [Chart("Timing", "ms", timing)]),
        )
    }
