"""The text of a data file, plain or gzipped."""

import gzip
import zlib
from pathlib import Path

from steadyhand.runtime.problems import InputError, Problem

MOST_CHARACTERS = 200_000_000
# So that reading fits an advisor's 2 GiB.
MOST_LINES = 2_000_000
MOST_CELLS = 15_000_000


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text: str = file.read(MOST_CHARACTERS + 1)
        if not (excess := _excess(text)):
            return text
        message = f"holds over {excess}. Give a part of it."
    except UnicodeDecodeError:
        message = "is not UTF-8 text. Save it as CSV or JSON, in UTF-8."
    except (OSError, EOFError, zlib.error) as error:
        message = f"cannot be read ({error}). Check the file."
    raise InputError(Problem("", message, str(path)))


def _excess(text: str) -> str | None:
    if len(text) > MOST_CHARACTERS:
        return f"{MOST_CHARACTERS // 10**6} MB of text"
    if text.count("\n") > MOST_LINES and not text[:100].lstrip().startswith(("{", "[")):
        return f"{MOST_LINES:,} lines"
    if max(map(text.count, ",;\t|[{")) > MOST_CELLS:
        return f"{MOST_CELLS:,} cells"
    return None
