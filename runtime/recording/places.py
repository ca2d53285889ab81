"""Where a site's recording goes, and how large it may grow."""

import os
import re
import zlib
from pathlib import Path

from pydantic import Field

from steadyhand.runtime.directories import state_directory
from steadyhand.runtime.settings import Section, beside


class RecordingSettings(Section):
    path: str | None = Field(
        None,
        min_length=1,
        description="Where `run` records. Default: a file of its own in the state directory.",
    )
    max_mb: int = Field(
        1000, ge=4, strict=True, description="Cap on its size. The oldest ticks go first."
    )


def chosen_path(site_file: Path, settings: RecordingSettings, *, observing: bool) -> Path:
    """Return where `run` records unless it is told. Observing has a file of its own."""
    path = beside(site_file.parent, settings.path) if settings.path else _default_path(site_file)
    return path.parent / f"{path.stem}-observed{path.suffix}" if observing else path


def _default_path(site_file: Path) -> Path:
    """One site file has one recording, whatever its settings say."""
    file = site_file.resolve()
    name = re.sub(r"\W+", "-", file.parent.name if file.stem == "site" else file.stem)[:40]
    return state_directory() / f"{name}-{zlib.crc32(os.fsencode(file)):08x}.sqlite"
