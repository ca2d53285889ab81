"""Finds plugins by kind and name, and imports them when they are used."""

import ast
import importlib.util
import logging
import os
import pkgutil
import sys
import traceback
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from steadyhand.runtime import hookspecs
from steadyhand.runtime.problems import InputError, Problem, suggest

log = logging.getLogger(__name__)

_PREFIX = "steadyhand_"
KINDS = tuple(name[len(_PREFIX) : -1] for name in vars(hookspecs) if name.startswith(_PREFIX))


@dataclass(frozen=True, slots=True)
class Offer:
    """A plugin that has been named but not imported."""

    kind: str
    name: str
    target: str
    """`package.module:Object`, or `/path/to/file.py:Object`."""
    origin: str

    def load(self) -> Any:
        """Import the plugin. This runs its code."""
        source, _, attribute = self.target.rpartition(":")
        try:
            if source.endswith(".py"):
                return getattr(_import_file(Path(source)), attribute)
            return pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            cause = "".join(traceback.format_exception_only(error)).strip()
            message = f"the {self.kind} {self.name} cannot be loaded. Mend this: {cause}"
            raise InputError(Problem("use", message)) from error

    def docstring(self) -> str | None:
        """Read a function's docstring from its source, if that can be done without importing it."""
        module, _, attribute = self.target.rpartition(":")
        folders, file = sys.path, ""
        for part in module.split("."):
            if not (spec := PathFinder.find_spec(part, folders)):
                return None
            folders, file = list(spec.submodule_search_locations or ()), spec.origin or ""
        try:
            body = ast.parse(Path(file).read_bytes()).body
        except (OSError, SyntaxError, ValueError):
            return None
        functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
        return ast.get_docstring(functions[attribute]) if attribute in functions else None


@cache
def offers() -> tuple[Offer, ...]:
    """Return what every installed package offers. A broken package is reported and skipped."""
    found: list[Offer] = []
    for entry in entry_points(group="steadyhand"):
        origin = entry.dist.name if entry.dist else entry.name
        manager = pluggy.PluginManager("steadyhand")
        manager.add_hookspecs(hookspecs)
        try:
            manager.register(entry.load())
            manager.check_pending()
            for kind in KINDS:
                for named in getattr(manager.hook, f"{_PREFIX}{kind}s")():
                    found += [Offer(kind, name, target, origin) for name, target in named.items()]
        except (Exception, SystemExit) as error:
            log.warning("%s: its plugins cannot be loaded (%r). Mend or remove it.", origin, error)
    return tuple(found)


def names(*kinds: str) -> list[str]:
    return sorted({offer.name for offer in offers() if offer.kind in kinds})


def find(name: str, *kinds: str, directory: Path = Path()) -> Offer:
    """Return the plugin of that name and of the first kind that has one, or `FILE.py:Class`."""
    source, _, attribute = name.rpartition(":")
    if source.endswith(".py"):
        if not os.path.isfile(path := directory / source):  # noqa: PTH113 - a name may be too long
            raise InputError(Problem("use", f"there is no file {path.absolute()}. Check the path."))
        path = path.resolve()
        return Offer(kinds[0], attribute, f"{path}:{attribute}", str(path))
    if name.endswith(".py"):
        raise InputError(Problem("use", f"name the class too, as in {name}:MyClass."))
    for kind in kinds:
        matches = [offer for offer in offers() if (offer.kind, offer.name) == (kind, name)]
        if len(matches) > 1:
            origins = " and ".join(offer.origin for offer in matches)
            raise InputError(Problem("use", f"{origins} both offer {name}. Uninstall one."))
        if matches:
            return matches[0]
    raise InputError(
        Problem("use", f"no {kinds[0]} is named {name!r}. {suggest(name, names(*kinds))}")
    )


def build(plugin: type, subject: object, settings: object) -> Any:
    """Call a plugin's constructor, with its settings if it declares any."""
    return plugin(subject) if settings is None else plugin(subject, settings)


@cache
def _import_file(path: Path) -> object:
    # The prefix keeps a file named like an installed module from replacing that module.
    spec = importlib.util.spec_from_file_location(f"steadyhand_file_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    spec.loader.exec_module(module)
    return module
