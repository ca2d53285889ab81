"""Finds a profile, installed or a user's own, and reads it."""

from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from steadyhand.hal.profiles.model import Profile
from steadyhand.runtime import registry
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.runtime.settings import existing_file, validate
from steadyhand.runtime.sitefile import Table, read_toml


def load_profile(name: object, directory: Path = Path()) -> Profile:
    """Return an installed profile, or the one in a `.toml` file. Mistakes raise a ValueError."""
    if str(name).lower().endswith(".toml"):
        path = existing_file(directory, str(name))
    else:
        path = _installed(name, " Or name your own .toml file.")
    return _read(path, path.stat().st_mtime_ns)


def _installed(name: object, alternative: str = "") -> Path:
    if name not in (known := registry.names("profile")):
        raise ValueError(f"no profile is named {name!r}. {suggest(str(name), known)}{alternative}")
    package, _, resource = registry.find(str(name), "profile").target.partition(":")
    return Path(str(files(package) / resource))


@lru_cache(maxsize=64)
def _read(path: Path, _version: int) -> Profile:
    try:
        return validate(Profile, _extended(read_toml(path)), path.parent)
    except InputError as error:
        raise InputError(*(problem.under("", str(path)) for problem in error.problems)) from None


def _extended(document: Table) -> Table:
    """Lay a profile over the installed one that it `extends`, a whole point or write at a time."""
    if "extends" not in document:
        return document
    try:
        path = _installed(document.pop("extends"))
    except ValueError as error:
        raise InputError(Problem("extends", str(error))) from None
    merged = _extended(read_toml(path))
    for key, value in document.items():
        tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if tables else value
    return merged
