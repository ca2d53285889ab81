"""Writes the site files that plugins offer as starting points."""

import os
from importlib.resources import files
from pathlib import Path

from steadyhand.runtime import registry
from steadyhand.runtime.problems import InputError, Problem, suggest


def init(template: str, directory: str | os.PathLike[str]) -> Path:
    """Write `directory/site.toml` from a template, and return its path. Nothing is overwritten."""
    return write_site(template_text(template), directory)


def template_text(template: str) -> str:
    known = registry.names("template")
    if template not in known:
        raise InputError(
            Problem("", f"no template is named {template!r}. {suggest(template, known)}")
        )
    package, _, resource = registry.find(template, "template").target.partition(":")
    return files(package).joinpath(resource).read_text("utf-8")


def write_site(text: str, directory: str | os.PathLike[str]) -> Path:
    path = Path(directory, "site.toml")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        message = f"cannot be written ({error.strerror}). Choose another folder."
        raise InputError(Problem("", message, str(path))) from None
    return path
