"""A study as one HTML file, which loads nothing and runs no script."""

from collections.abc import Mapping, Sequence
from html import escape
from string import Template

from steadyhand.plugins.pages.assets import asset
from steadyhand.plugins.studies.compare import plots
from steadyhand.plugins.studies.compare.standings import BySeed, Standing
from steadyhand.plugins.studies.compare.tables import LEGEND, cells, headings

_TONES = {"better": "good", "worse": "bad", "failed": "bad", "unclear": "warn"}


def page(
    title: str,
    standings: Sequence[Standing],
    results: Mapping[str, Mapping[str, BySeed]],
    remarks: Sequence[str],
) -> str:
    sections = [
        _section(scenario, [row for row in standings if row.scenario == scenario], contenders)
        for scenario, contenders in results.items()
    ]
    if remarks:
        items = "".join(f'<div class="event"><span>{escape(line)}</span></div>' for line in remarks)
        sections.append(f'<section class="card"><h2>Failures and warnings</h2>{items}</section>')
    return Template(asset("study.html", __package__)).substitute(
        style=asset("page.css"), title=escape(title), legend=LEGEND, sections="\n".join(sections)
    )


def _section(scenario: str, rows: Sequence[Standing], results: Mapping[str, BySeed]) -> str:
    tones = plots.colours(rows)
    head = "".join(f"<th>{escape(heading)}</th>" for heading in headings(rows[0]))
    body = "".join(_row(row, tones[row.contender]) for row in rows)
    figures = {
        "Saving: each seed, the mean and its 95% interval": plots.intervals(rows, results),
        "Saving so far, as the mean over seeds": plots.courses(rows, results),
    }
    drawn = "".join(
        f"<figure><figcaption><b>{caption}</b></figcaption>{svg}</figure>"
        for caption, svg in figures.items()
        if any(row.saving is not None for row in rows[1:])
    )
    return (
        f'<section class="card stack"><h2>{escape(scenario) or "The site as it stands"}</h2>'
        f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        f'</div><div class="pair">{drawn}</div></section>'
    )


def _row(row: Standing, colour: str) -> str:
    name, *figures, verdict = map(escape, cells(row))
    return (
        f'<tr><td><i style="background:{colour}"></i>{name}</td>'
        + "".join(f"<td>{figure}</td>" for figure in figures)
        + f'<td class="{_TONES.get(verdict.split()[0], "")}">{verdict}</td></tr>'
    )
