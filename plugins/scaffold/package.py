"""Writes a new plugin's package from the templates."""

import os
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

from steadyhand.runtime import registry
from steadyhand.runtime.problems import InputError, Problem, suggest

KINDS = ("advisor", "controller", "combiner", "plant", "driver", "sink")

_PLACES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "site.toml": "site.toml",
    "tests.py": "tests/test_{module}.py",
}
"""Every other template goes into the package."""
_SECTIONS = {
    "advisor": '[advisors.{name}]\nuse = "{name}"\ngain = [0.4, 1.2]\n',
    "combiner": '[advisors.bad]\nuse = "turncoat"\n\n[combiner]\nuse = "{name}"\nradius = 0.1\n',
    "driver": '[devices.box]\ndriver = "{name}"\npoll = "10ms"\n',
    "sink": '[sinks.{name}]\nfile = "ticks.jsonl"\n',
}


def new(kind: str, name: str, directory: str | os.PathLike[str] | None = None) -> Path:
    """Write the package into `directory`, by default `name`, and return that."""
    _refuse_bad_names(kind, name)
    folder, module = Path(directory or name), name.replace("-", "_")
    words = {
        "kind": kind,
        "Kind": kind.title(),
        "name": name,
        "package": f"steadyhand_{module}",
        # The kind is part of it so that no name can hide one that the module imports.
        "Class": "".join(word.capitalize() for word in re.split("[-_]", name)) + kind.title(),
        "command": "run site.toml --for 2s" if kind == "driver" else "sim site.toml",
        "controller": name if kind == "controller" else "lqr",
        "section": _SECTIONS.get(kind, "").format(name=name),
    }
    templates, contents = dict(_templates("common")) | dict(_templates(kind)), {}
    words["tests"] = templates.pop("own_tests")
    for file, text in templates.items():
        place = _PLACES.get(file, "src/steadyhand_{module}/" + file).format(module=module)
        contents[folder / place] = (Template(text).substitute(words).rstrip() + "\n").lstrip()
    if taken := [path for path in contents if os.path.lexists(path)]:
        raise InputError(Problem("", "is already there. Choose another folder.", str(taken[0])))
    try:
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        message = f"cannot be written ({error.strerror}). Choose another folder."
        raise InputError(Problem("", message, str(folder))) from None
    return folder


def _templates(folder: str) -> Iterator[tuple[str, str]]:
    for file in files(__package__).joinpath(folder).iterdir():
        if file.name.endswith(".in"):
            yield file.name.removesuffix(".in"), file.read_text(encoding="utf-8")


def _refuse_bad_names(kind: str, name: str) -> None:
    if kind not in KINDS:
        raise InputError(Problem("KIND", f"there is no {kind!r}. {suggest(kind, KINDS)}"))
    if len(name) > 40 or not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        message = (
            f"found {name!r}. Use up to 40 small letters, digits and hyphens, as in my-{kind}."
        )
        raise InputError(Problem("NAME", message))
    rivals = ("advisor", "controller") if kind in ("advisor", "controller") else (kind,)
    if name == "none" or name in registry.names(*rivals):
        raise InputError(Problem("NAME", f"{name} is taken. Choose another."))
