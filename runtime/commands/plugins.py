"""The command that lists what is installed."""

import json
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

import click

from steadyhand.runtime import registry
from steadyhand.runtime.commands.options import json_option
from steadyhand.runtime.problems import InputError, Problem, suggest

_NOTHING_TO_SET = ("profile", "template", "command", "emulator")


@click.command()
@click.argument("word", metavar="[KIND|NAME]", required=False)
@json_option
def plugins(word: str | None, as_json: bool) -> None:
    """List installed plugins, with kind, origin and settings. Name one to have those explained.

    Each is imported, so that a broken one shows.
    """
    everything = sorted(registry.offers(), key=lambda o: (registry.KINDS.index(o.kind), o.name))
    if not (offers := [each for each in everything if word in (None, each.kind, each.name)]):
        hint = suggest(str(word), {*registry.KINDS, *(each.name for each in everything)})
        raise InputError(Problem("", f"no plugin or kind is named {word!r}. {hint}"))
    with redirect_stdout(sys.stderr):
        entries = [asdict(offer) | _examine(offer) for offer in offers]
    if as_json:
        click.echo(json.dumps({"plugins": entries}, indent=2, default=str))
        return
    name_width, origin_width = (max(len(e[key]) for e in entries) for key in ("name", "origin"))
    for entry in entries:
        about = entry["problem"] or ", ".join(entry["settings"]) * (entry["name"] != word)
        line = (
            f"{entry['kind']:<11} {entry['name']:<{name_width}}  {entry['origin']:<{origin_width}}"
        )
        click.echo(f"{line}  {about}".rstrip())
        for name, setting in entry["settings"].items() if entry["name"] == word else ():
            default = "required" if setting["required"] else f"default {setting['default']!r}"
            text = f"{name} ({default}): {setting['description']}".removesuffix(": ")
            click.echo(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="      "))


def _examine(offer: registry.Offer) -> dict[str, Any]:
    """Return its settings, or what stops a site from using it."""
    try:
        registry.find(offer.name, offer.kind)
        plugin = None if offer.kind in _NOTHING_TO_SET else offer.load()
    except InputError as error:
        return {"settings": {}, "problem": f"BROKEN: {error.problems[0].message}"}
    settings = {
        field.alias or name: {
            "required": field.is_required(),
            "default": None if field.is_required() or field.default_factory else field.default,
            "description": field.description or "",
        }
        for name, field in getattr(getattr(plugin, "Settings", None), "model_fields", {}).items()
    }
    return {"settings": settings, "problem": None}
