"""Writes a site on which a method can be seen to work."""

import os
from importlib.resources import files
from pathlib import Path

from steadyhand.plugins.studies.choose.methods import Method
from steadyhand.runtime import registry
from steadyhand.runtime.templates import template_text, write_site

_UNGUARDED = '[combiner]\nuse = "limits-only"  # so that the cost is the method\'s own'


def write_example(method: Method, directory: str | os.PathLike[str]) -> Path:
    """Write `directory/site.toml`, with the method's section, and return its path."""
    name = method.example.site
    if name in registry.names("template"):
        text = template_text(name).partition("\n[advisors.")[0]
    else:
        text = files(__package__).joinpath(f"sites/{name}.toml").read_text("utf-8")
    if method.section.startswith("[controller]"):
        text = text.partition("\n[controller]")[0]
    return write_site("\n\n".join([text.rstrip(), method.section, _UNGUARDED]) + "\n", directory)
