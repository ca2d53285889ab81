"""Puts the findings, the style and the scripts into one file."""

import os
from pathlib import Path
from string import Template

from steadyhand.plugins.pages.assets import asset, plotly_script
from steadyhand.plugins.pages.charts import as_json
from steadyhand.plugins.studies.report.findings import findings
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.settings import parse_duration


def report(
    recording: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    last: str | None = None,
) -> Path:
    """Write the report on a recording, and return its path.

    Args:
        recording: The recording. A loop may still be writing it.
        output: The page to write. By default it is named as the recording, in the current folder.
        last: A duration such as `7d`, to cover only the latest stretch.
    """
    require("dashboard", "plotly")
    path = Path(output or f"{Path(recording).stem}.html")
    if path.suffix.lower() not in (".html", ".htm") or path.resolve() == Path(recording).resolve():
        message = "a report must not replace another kind of file. Give a name that ends in .html."
        raise InputError(Problem("", message, str(path)))
    with Recording(recording) as opened:
        found = findings(opened, _seconds(last))
    page = Template(asset("report.html", __package__)).substitute(
        style=asset("page.css"),
        # With no "<" in it, no text can end the element that holds it.
        findings=as_json(found).decode().replace("<", "\\u003c"),
        plotly=plotly_script(),
        script=asset("page.js") + asset("report.js", __package__),
    )
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        message = f"cannot be written ({error.strerror}). Choose another with --output."
        raise InputError(Problem("", message, str(path))) from None
    return path


def _seconds(last: str | None) -> float:
    try:
        return float("inf") if last is None else max(parse_duration(last), 1.0)
    except ValueError as error:
        raise InputError(Problem("--last", str(error))) from None
