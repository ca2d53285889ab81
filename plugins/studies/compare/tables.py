"""A study as rows: for people, and as CSV."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from steadyhand.plugins.studies.compare.design import Entry
from steadyhand.plugins.studies.compare.runs import Result
from steadyhand.plugins.studies.compare.standings import Standing
from steadyhand.runtime.recording.export import inert

LEGEND = (
    "Saving is against the first row, seed by seed, with its 95% interval. Gap closed is the share "
    "of what hindsight would save. Followed is the share of ticks with advice taken unaltered."
)


def headings(row: Standing) -> tuple[str, ...]:
    own = (name.replace("_", " ") for name in row.plant)
    return ("", "runs", "cost", *own, "saving", "gap closed", "followed", "violations", "verdict")


def cells(row: Standing) -> tuple[str, ...]:
    saving = _shown(row.saving_pct, "{:+.2f}%") + _shown(row.saving_margin_pct, " ± {:.2f}")
    return (
        row.contender,
        f"{row.runs} of {row.runs + row.failed}" if row.failed else str(row.runs),
        _shown(row.cost, "{:,.0f}" if 1e5 <= abs(row.cost or 0) < 1e12 else "{:,.5g}"),
        *(_shown(value, "{:,.3f}") for value in row.plant.values()),
        "" if row.verdict == "baseline" else saving or _shown(row.saving, "{:+.4g}"),
        "" if row.verdict == "baseline" else _shown(row.gap_closed_pct, "{:.0f}%"),
        _shown(row.followed_pct, "{:.0f}%"),
        _shown(row.limit_violations, "{}"),
        row.verdict,
    )


def as_text(standings: Sequence[Standing]) -> str:
    """Return one table for each scenario, with columns in line across them all."""
    rows = [(standing.scenario, cells(standing)) for standing in standings]
    headed: list[tuple[str, ...]] = []
    for index, (scenario, row) in enumerate(rows):
        if not index or scenario != rows[index - 1][0]:
            headed += [("",) * len(row)] * bool(index) + [
                (scenario, *headings(standings[index])[1:])
            ]
        headed.append(row)
    widths = [max(map(len, column)) for column in zip(*headed, strict=True)]
    sides = "<" + ">" * (len(widths) - 2) + "<"
    return "\n".join(
        "  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in headed
    )


def run_rows(runs: Sequence[tuple[Entry, Result]]) -> Iterator[dict[str, Any]]:
    for entry, result in runs:
        if result.summary or result.failure:
            place = {"scenario": entry.scenario, "contender": entry.contender, "seed": entry.seed}
            known = {k: v for k, v in _flat(result.summary or {}).items() if v is not None}
            yield place | known | {"failure": result.failure}


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    rows = [_flat(row) for row in rows]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(
            {key: inert(value) if isinstance(value, str) else value for key, value in row.items()}
            for row in rows
        )


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _shown(value: float | None, form: str) -> str:
    return "" if value is None else form.format(value)
