"""Writes settings.md from the settings models: `python docs/write_settings.py`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from steadyhand.runtime import registry
from steadyhand.runtime.advisors.brief import ProcessSettings
from steadyhand.runtime.sitefile import Sections, SiteSettings

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
# Settings

Every key of a site file. Unknown keys are refused, and safety limits have no defaults. Paths are
relative to the site file, and sizes have [limits](limits.md). Durations have a unit, as in
`"500ms"` or `"7d"`; a default duration is shown in seconds. `--set KEY=VALUE` overrides any key.

This page is generated from the models by `python docs/write_settings.py`.
"""
TITLES = {
    "plant": '`[plant]` with `use = "{}"`',
    "simulator": "`[simulator]` of `{}`",
    "controller": '`[controller]` with `use = "{}"`',
    "advisor": '`[advisors.NAME]` with `use = "{}"`',
    "combiner": '`[combiner]` with `use = "{}"`',
    "driver": '`[devices.NAME]` with `driver = "{}"`',
    "sink": "`[sinks.{}]`",
}


def parts(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from parts(argument)


def rows(model, seen, plugin, prefix=""):
    """Yield a row for each key. `seen` says where each nested table has been spelt out."""
    for name, field in model.model_fields.items():
        key, found = prefix + (field.alias or name), list(parts(field.annotation))
        inner = next((p for p in found if isinstance(p, type) and issubclass(p, BaseModel)), None)
        choices = [c for part in found if get_origin(part) is Literal for c in get_args(part)]
        meaning = field.description or ""
        if choices:
            meaning += f" One of {', '.join(map(shown, sorted(choices)))}."
        if inner in seen:
            meaning += f" As a table, it has the keys of {seen[inner]}."
        yield f"| `{key}` | {default(field)} | {meaning.replace('|', '&#124;')} |"
        if inner and inner not in seen:
            seen[inner] = f"`{key}` under {plugin}"
            named = any(get_origin(part) is dict for part in found)
            yield from rows(inner, seen, plugin, f"{key}.NAME." if named else f"{key}.")


def default(field):
    value = field.default
    if field.is_required():
        return "required"
    if "default" in (field.description or "").lower():
        return ""
    if field.default_factory or isinstance(value, BaseModel) or value in (None, "", {}, [], ()):
        return ""
    return shown(value)


def shown(value):
    return f"`{json.dumps(value, default=str)}`"


def page():
    sections = {
        "The file": Sections,
        "`[site]`": SiteSettings,
        "`[advisors.NAME]`": ProcessSettings,
    }
    for kind, title in TITLES.items():
        for offer in sorted(registry.offers(), key=lambda offer: offer.name):
            if (offer.kind, offer.origin) == (kind, "steadyhand"):
                sections[title.format(offer.name)] = getattr(offer.load(), "Settings", None)
    lines, seen = [INTRODUCTION], {}
    for title, model in sections.items():
        if model and model.model_fields:
            lines += [
                f"## {title}\n",
                "| key | default | meaning |",
                "|---|---|---|",
                *rows(model, seen, title),
                "",
            ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
