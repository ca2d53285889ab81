"""Keeps each finished run, so that a study resumes. A run is reused only if nothing has changed."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from steadyhand.plugins.studies.compare.runs import Job, Result
from steadyhand.runtime import registry

_VERSION = 1


class Journal:
    """A line for each run: a digest of all that it depended on, then its result."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._results: dict[str, Result] = {}
        self._stamp = cache(_stamp)
        packages = {offer.target.replace(":", ".").split(".")[0] for offer in registry.offers()}
        code = [_stamp(file) for package in sorted(packages) for file in _sources(package)]
        for line in path.read_bytes().splitlines() if path else ():
            key, _, text = line.partition(b" ")
            with suppress(ValueError, TypeError):  # a kill can cut a line short
                self._results[key.decode()] = Result.from_json(text)
        self._code_digest = _digest(code)

    def key(self, job: Job) -> str:
        files = [self._stamp(file) for file in _files(job.document, job.path.parent)]
        run = (job.document, job.duration_s, job.hindsight)
        return _digest([_VERSION, self._code_digest, files, run])

    def get(self, key: str) -> Result | None:
        return self._results.get(key)

    def add(self, key: str, result: Result) -> None:
        """A failure is left out, so that it is tried again."""
        if self._path and not result.failure:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{key} {result.to_json()}")


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()


def _stamp(file: Path) -> tuple[str, int, int]:
    status = file.stat()
    return str(file), status.st_size, status.st_mtime_ns


def _files(value: object, directory: Path) -> Iterator[Path]:
    """Yield each file that a setting names, and the neighbours that a Python file may import."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _files(inner, directory)
    elif isinstance(value, str | Path):
        source = str(value).rpartition(":")[0]
        if source.endswith(".py"):
            yield from sorted((directory / source).parent.glob("*.py"))
        elif os.path.isfile(file := directory / os.path.expanduser(value)):  # noqa: PTH111, PTH113
            yield file  # pathlib's own methods raise on text that is no path


def _sources(package: str) -> list[Path]:
    """An editable install changes without a new version."""
    if (spec := find_spec(package)) is None:
        return []
    if not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    walks = (os.walk(folder, followlinks=True) for folder in spec.submodule_search_locations)
    found = (Path(at, name) for walk in walks for at, _, names in walk for name in names)
    return sorted(file for file in found if file.suffix == ".py")
