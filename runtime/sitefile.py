"""The site file as text and tables: reading it, overriding it, and its outer shape."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator, Field, field_validator

from steadyhand.runtime.faults import Fault
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.runtime.realtime import RealtimeSettings
from steadyhand.runtime.recording.places import RecordingSettings
from steadyhand.runtime.settings import Duration, Section

Table: TypeAlias = dict[str, Any]

LARGEST_BYTES = 4_000_000
DEEPEST = 20
MOST_PROCESSES = 32  # of advisors, and again of sinks

# tomllib's time and memory grow with the square of the parts in a dotted key.
_LONG_KEY = re.compile(
    r"""\.(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){100}"""
)
_TOO_DEEP = f"is nested over {DEEPEST} deep, which no setting is. Check its keys and brackets."


def zone_named(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        hint = suggest(str(name), available_timezones())
        if not hint.startswith("Did"):
            hint = 'Give a name such as "Europe/Amsterdam".'
        raise ValueError(f"no time zone is named {name!r}. {hint}") from None


class SiteSettings(Section):
    name: str = Field("", description="What to call the site in output.")
    period: Duration = Field(description='Time between ticks, such as "500ms" or "5min".')
    timezone: Annotated[ZoneInfo, BeforeValidator(zone_named)] = Field(
        ZoneInfo("UTC"), description="The zone of tariffs, and of times that carry no offset."
    )
    seed: int = Field(0, ge=0, strict=True, description="A seed gives one simulated result.")

    @field_validator("period")
    @classmethod
    def _in_range(cls, period_s: float) -> float:
        if not 1e-4 <= period_s <= 86400:
            raise ValueError('give a period between "100us" and "1d".')
        return period_s


class Sections(Section):
    site: Table = Field(description="The table with the site's period and time zone.")
    plant: Table = Field(description="The table that says what is controlled.")
    controller: Table = Field(description="The table that names the trusted controller.")
    advisors: dict[str, Table] = Field(
        {}, max_length=MOST_PROCESSES, description="Untrusted policies, by name."
    )
    combiner: Table = Field({}, description="How advice is used.")
    simulator: Table = Field({}, description="What stands in for the devices.")
    devices: dict[str, Table] = Field({}, description="Real devices, by the plant's part.")
    faults: list[Fault] = Field([], description="What goes wrong with emulated devices, and when.")
    recording: RecordingSettings = Field(
        default_factory=lambda: RecordingSettings.model_validate({}),
        description="Where runs are recorded.",
    )
    sinks: dict[str, Table] = Field(
        {}, max_length=MOST_PROCESSES, description="What shows or forwards the run, by name."
    )
    realtime: RealtimeSettings = Field(
        default_factory=RealtimeSettings.model_construct,
        description="What the loop asks of the system, so as to wake on time.",
    )


def read_toml(path: Path) -> Table:
    try:
        with path.open(encoding="utf-8-sig") as file:  # a pipe or a device tells no size
            return _parsed(file.read(LARGEST_BYTES + 1))
    except InputError as error:
        raise InputError(*(problem.under("", str(path)) for problem in error.problems)) from None
    except OSError as error:
        message = f"cannot be read ({error.strerror}). Check the path."
    except UnicodeDecodeError:
        message = "is not UTF-8 text. Save it as UTF-8."
    except ValueError as error:
        message = f"is not valid TOML: {error}. Mend that; text needs quotes."
    raise InputError(Problem("", message, str(path)))


def _parsed(text: str) -> Table:
    if len(text) > LARGEST_BYTES:
        raise InputError(Problem("", f"is over {LARGEST_BYTES // 10**6} MB. Check the path."))
    if _LONG_KEY.search(text):
        raise InputError(Problem("", _TOO_DEEP))
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise InputError(Problem("", _TOO_DEEP)) from None
    _refuse_unusable(document)
    return document


def _refuse_unusable(value: object, place: tuple[str, ...] = ()) -> None:
    """Refuse, anywhere in a document, what could only end in an exception."""
    if len(place) > DEEPEST:
        raise InputError(Problem(".".join(place[:3]), _TOO_DEEP))
    if isinstance(value, str) and "\0" in value:
        raise InputError(Problem(".".join(place), "holds the character NUL. Remove it."))
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(inner, int | float):
                _refuse_unusable(inner, (*place, str(key)))


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. A value that is not TOML is text, since shells eat quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(Problem("--set", f"found {text!r}. Write KEY=VALUE, as in site.seed=3."))
    try:
        return key, _parsed(f"value = {value}")["value"]
    except ValueError:
        return key, value


def assign(document: Table, overrides: Mapping[str, Any]) -> None:
    for dotted, value in overrides.items():
        *tables, last = dotted.split(".")
        if len(tables) >= DEEPEST:
            raise InputError(Problem(dotted[:60], _TOO_DEEP, "--set"))
        table = document
        for key in tables:
            table = table.setdefault(key, {})
            if not isinstance(table, dict):
                message = f"{key} is a value, not a table. Set the whole of it."
                raise InputError(Problem(dotted, message, "--set"))
        table[last] = value


def choose(
    document: Table, controller: str | None, combiner: str | None, advisors: Sequence[str] | None
) -> None:
    """Replace the site's choice of plugins. One that the site already uses keeps its settings."""
    for key, name in (("controller", controller), ("combiner", combiner)):
        if name is not None and not _uses(document.get(key), name):
            document[key] = section_for(name)
    if advisors is not None:
        present = document.get("advisors")
        unused = dict(present) if isinstance(present, dict) else {}
        chosen = document["advisors"] = {}
        for name in (name for name in advisors if name != "none"):
            labels = (label for label, section in unused.items() if _uses(section, name))
            label = next(
                labels, Path(name).stem if _is_advisor_file(name) else name.rpartition(":")[2]
            )
            section = unused.pop(label) if _uses(unused.get(label), name) else section_for(name)
            chosen[label + f"-{len(chosen) + 1}" * (label in chosen)] = section


def _uses(section: object, name: str) -> bool:
    return isinstance(section, dict) and section.get("use") == name


def section_for(name: str) -> Table:
    # A file named on the command line is relative to the shell, not to the site.
    return {"use": str(Path(name).absolute()) if ".py:" in name or _is_advisor_file(name) else name}


def _is_advisor_file(name: str) -> bool:
    return name.lower().endswith((".onnx", ".toml"))
