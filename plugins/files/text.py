"""The text of a data file, plain or gzipped."""

import gzip
import zlib
from pathlib import Path

from steadyhand.runtime.problems import InputError, Problem

MOST_CHARACTERS = 200_000_000


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text: str = file.read(MOST_CHARACTERS + 1)
        if len(text) <= MOST_CHARACTERS:
            return text
        message = f"holds over {MOST_CHARACTERS // 10**6} MB of text. Give a part of it."
    except UnicodeDecodeError:
        message = "is not UTF-8 text. Save it as CSV or JSON, in UTF-8."
    except (OSError, EOFError, zlib.error) as error:
        message = f"cannot be read ({error}). Check the file."
    raise InputError(Problem("", message, str(path)))
