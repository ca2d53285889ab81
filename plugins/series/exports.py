"""What is particular to the exports of markets and of Home Assistant."""

import json
from pathlib import Path

from steadyhand.plugins.files.sheet import Sheet
from steadyhand.plugins.files.table import plain
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.problems import InputError, Problem

_MOST_AREAS = 100  # it has some twenty


def nord_pool_sheet(path: Path, text: str) -> Sheet:
    """Return a reply of Nord Pool's API as a table, with a column for each area."""
    try:
        reply = json.loads(text)
        entries = reply.get("multiAreaEntries") or reply["multiIndexEntries"]
        areas = list(dict.fromkeys(area for entry in entries for area in entry["entryPerArea"]))
        if len(areas) > _MOST_AREAS:
            raise KeyError
        rows = (
            [
                entry["deliveryStart"],
                entry.get("deliveryEnd"),
                *map(entry["entryPerArea"].get, areas),
            ]
            for entry in entries
        )
        header = [
            "deliveryStart",
            "deliveryEnd",
            *(f"{area} ({reply['currency']}/MWh)" for area in areas),
        ]
        texts = (list(map(str, row)) for row in rows)
        return Sheet.of(path, header, enumerate(texts, start=1), row_name="entry")
    except json.JSONDecodeError as error:
        problem = Problem(f"line {error.lineno}", f"is not valid JSON ({error.msg}). Mend it.")
    except (KeyError, TypeError, AttributeError, UnicodeEncodeError, RecursionError):
        problem = Problem("", "is JSON, but not Nord Pool's prices. Give a CSV of time and value.")
    raise InputError(problem.under("", str(path)))


def completed(source: Source, sheet: Sheet) -> Source:
    """Fill in what a known kind of export leaves unsaid."""
    titles = set(map(plain, sheet.header))
    known: dict[str, object] = {}
    if {"intervalstarttimegmt", "lmptype"} <= titles:
        # CAISO's OASIS: the price stands under MW, among the components that add up to it.
        known = {"time_column": "INTERVALSTARTTIME_GMT", "unit": "USD/MWh"}
        known["column"] = "MW" if "mw" in titles else "VALUE"
        if not {"lmptype", "xmldataitem"}.intersection(map(plain, source.filter)):
            source = source.model_copy(update={"filter": {"LMP_TYPE": "LMP", **source.filter}})
    if {"entityid", "state", "lastchanged"} <= titles:
        # Home Assistant writes a row only when the value changes.
        known = {"column": "state", "time_column": "last_changed", "gaps": "hold"}
    given = source.model_fields_set
    return source.model_copy(update={key: v for key, v in known.items() if key not in given})
