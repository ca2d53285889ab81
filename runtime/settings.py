"""Validation of one section of a site file against a plugin's pydantic model."""

import copy
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import ErrorDetails

from steadyhand.runtime.problems import InputError, Problem, Problems, suggest

Model = TypeVar("Model", bound=BaseModel)

_UNIT_S = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TERM = rf"(\d+\.?\d*|\.\d+) *({'|'.join(_UNIT_S)}) *"
MOST_PROBLEMS = 100  # in one section
_LONGEST_S = 100 * 365 * 86400
_FILES: ContextVar[dict[str, Path]] = ContextVar("files")


class Section(BaseModel):
    """The base of every built-in settings model."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def parse_duration(value: object) -> float:
    """Return the seconds in text such as `500ms`, `7d` or `1h30min`."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    text = str(value).strip().lower()
    if text != "0" and (len(text) > 40 or not re.fullmatch(f"(?:{_TERM})+", text)):
        raise ValueError(f'{value!r} is no duration. Give a unit, as in "500ms", "5min" or "7d".')
    seconds = sum(float(number) * _UNIT_S[unit] for number, unit in re.findall(_TERM, text))
    if seconds > _LONGEST_S:
        raise ValueError(f"{value!r} is over 100 years. Give a shorter time.")
    return float(seconds)


def seconds_in(duration: str | None) -> float | None:
    """Return the seconds in what `--for` was given, if it was."""
    if duration is None:
        return None
    try:
        if seconds := parse_duration(duration):
            return seconds
        raise ValueError("give a time longer than zero.")
    except ValueError as error:
        raise InputError(Problem("--for", str(error))) from None


def format_duration(seconds: float) -> str:
    """Return a duration for people to read."""
    unit = next((name for name in ("d", "h", "min", "s") if seconds >= _UNIT_S[name]), "ms")
    if unit == "min" and 60 < seconds < 120:
        unit = "s"  # not 1.02 min
    return f"{seconds / _UNIT_S[unit]:.3g} {unit}"


def site_file(path: Path | str, info: ValidationInfo) -> Path:
    """Return the existing file that a setting names, relative to the site file."""
    noted = _FILES.get({})
    directory = Path((info.context or {}).get("directory", ""))
    if str(path) in noted:
        return existing_file(Path(), noted[str(path)])
    return noted.setdefault(str(path), existing_file(directory, path))


def beside(directory: Path, path: Path | str) -> Path:
    """Return what a path in a site file means. pathlib would raise on an unknown `~user`."""
    return directory / os.path.expanduser(path)  # noqa: PTH111


def existing_file(directory: Path, path: Path | str) -> Path:
    if not os.path.isfile(found := beside(directory, path)):  # noqa: PTH113 - a name may be too long
        raise ValueError(f"there is no file {found}. Paths are relative to the site file.")
    return found


@contextmanager
def noting_files(files: dict[str, Path]) -> Iterator[None]:
    """Note in `files` each file that settings name. One that is already there is read instead."""
    token = _FILES.set(files)
    try:
        yield
    finally:
        _FILES.reset(token)


def _not_huge(number: float) -> float:
    if abs(number) > 1e15:
        raise ValueError(f"found {number:g}. Give a number of a size under 1e15.")
    return number


def _not_tiny(number: float) -> float:
    if number < 1e-15:
        raise ValueError(f"found {number:g}. Give a number of at least 1e-15.")
    return _not_huge(number)


def _in_our_time(moment: datetime) -> datetime:
    if not 1971 <= moment.year < 2200:
        raise ValueError(f"found the year {moment.year}. Give a time from 1971 to 2199.")
    return moment


Moment = Annotated[datetime, AfterValidator(_in_our_time)]
Duration = Annotated[float, BeforeValidator(parse_duration)]
"""Seconds, written with a unit."""
SiteFile = Annotated[Path, AfterValidator(site_file)]
Number = Annotated[float, Field(strict=True), AfterValidator(_not_huge)]
"""Strict, so that `true` is not taken for 1."""
Positive = Annotated[float, Field(strict=True, gt=0), AfterValidator(_not_tiny)]
NonNegative = Annotated[float, Field(strict=True, ge=0), AfterValidator(_not_huge)]


def validate(model: type[Model], section: object, directory: Path) -> Model:
    """Return the validated section, or raise an `InputError` with every mistake in it.

    Validators find the site file's `directory` and the raw `section` in their context.
    """
    try:
        return _validate(model, section, directory)
    except ValidationError as error:
        errors = error.errors(include_url=False)
    problems = Problems(p for each in errors[:MOST_PROBLEMS] for p in _explain(model, each))
    if (more := len(errors) - MOST_PROBLEMS) > 0:
        problems.add("", f"and {more} more mistakes further on.")
    raise InputError(*problems)


def salvage(model: type[Model], section: Mapping[str, Any], directory: Path) -> Model | None:
    """Return the section without its mistaken entries, to look for mistakes that they hide."""
    rest = copy.deepcopy(dict(section))
    for _ in range(4):
        try:
            return _validate(model, rest, directory)
        except ValidationError as error:
            for details in error.errors():
                _drop(rest, details["loc"][: -1 if details["type"] == "missing" else None])
    return None


def settings_of(plugin: type, section: Mapping[str, Any], directory: Path) -> BaseModel | None:
    """Validate a section against the plugin's `Settings`, if it declares any."""
    if model := getattr(plugin, "Settings", None):
        settings: BaseModel = validate(model, section, directory)
        return settings
    problems = Problems()
    for key in section:
        problems.add(key, f"unknown setting. {plugin.__name__} takes none; remove it.")
    problems.raise_any()
    return None


def _validate(model: type[Model], section: object, directory: Path) -> Model:
    context = {"directory": directory, "section": section}
    return model.model_validate(section, extra="forbid", context=context)


def _drop(table: Any, place: tuple[int | str, ...]) -> None:
    for depth, key in enumerate(place, start=1):
        if not isinstance(table, dict) or key not in table:
            return
        if depth == len(place) or not isinstance(table[key], dict):
            del table[key]
            return
        table = table[key]


def _explain(model: type[BaseModel], error: ErrorDetails) -> Iterator[Problem]:
    place = ".".join(str(key) for key in error["loc"])
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        yield from (problem.under(place) for problem in cause.problems)
    elif isinstance(cause, Exception):
        yield Problem(place, str(cause))
    elif error["type"] == "extra_forbidden":
        known = _fields_at(model, error["loc"][:-1])
        yield Problem(place, f"unknown setting. {suggest(str(error['loc'][-1]), known)}")
    elif error["type"] == "missing":
        meaning = _fields_at(model, error["loc"][:-1]).get(str(error["loc"][-1]), "")
        yield Problem(place, f"missing, and it has no default. Add it. {meaning}".strip())
    elif error["type"] == "too_long" and isinstance(error["input"], dict | list):
        most = error["ctx"]["max_length"]
        yield Problem(place, f"has {len(error['input']):,} entries. Give {most:,} at most.")
    else:
        wanted = error["msg"].replace("Input should", "It should")
        wanted = re.sub(r"valid dictionary( or instance of \w+)?", "table", wanted)
        yield Problem(place, f"found {error['input']!r:.60}. {wanted}.")


def _fields_at(model: type[BaseModel], place: tuple[int | str, ...]) -> dict[str, str]:
    """Return the name and description of each setting of the table at `place`."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for depth, key in enumerate(place, start=1):
        if key in fields and (inner := _model_in(fields[str(key)].annotation)):
            return _fields_at(inner, place[depth:])
    return {name: field.description or "" for name, field in fields.items()}


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
