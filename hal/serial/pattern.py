"""A line of text with numbers in it, such as `P={pressure} F={flow:.2f}`, to read or to write."""

import math
import re
from collections.abc import Mapping, Sequence
from string import Formatter

SKIPPED = "_"
LONGEST_LINE = 4096

_NUMBER = r"\s*+([-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?+|nan|inf|ovf))(?!\.)"
_WORD = re.compile(r"\w+|\S")
_DEFAULT_DECIMALS = 4


class Pattern:
    """Reading ignores letter case and spacing. A value is its number times its scale."""

    def __init__(self, text: str, scales: Mapping[str, float]) -> None:
        self.names: list[str] = []
        self._scales: list[float] = []
        self._decimals: list[int] = []
        self._template = expression = ""
        for literal, name, style, conversion in Formatter().parse(text.strip()):
            self._template += literal.replace("{", "{{").replace("}", "}}")
            expression += "".join(rf"\s*+{re.escape(word)}" for word in _WORD.findall(literal))
            if name is None:
                continue
            if not name or conversion or not re.fullmatch(r"(\.\df|d)?", style or ""):
                raise ValueError("write each value as {name}, {name:.2f} or {name:d}")
            if name == SKIPPED:
                self._template, expression = self._template + "0", expression + r"\s*+[\w.+-]++"
                continue
            decimals = int(style.strip(".fd") or 0) if style else _DEFAULT_DECIMALS
            self.names.append(name)
            self._scales.append(scales.get(name, 1.0))
            self._decimals.append(decimals)
            self._template += f"{{:.{decimals}f}}"
            expression += _NUMBER
        self._expression = re.compile(expression + r"\s*+", re.IGNORECASE | re.ASCII)

    def read(self, line: str) -> list[float] | None:
        """Return the values, or None if this is some other line. One that overflowed is NaN."""
        if not (found := self._expression.fullmatch(line)):
            return None
        numbers = (float(text.lower().replace("ovf", "nan")) for text in found.groups())
        scaled = (number * scale for number, scale in zip(numbers, self._scales, strict=True))
        return [value if math.isfinite(value) else math.nan for value in scaled]

    def write(self, values: Sequence[float]) -> str:
        return self._template.format(*(v / s for v, s in zip(values, self._scales, strict=True)))

    def resolutions(self) -> list[float]:
        """Return the step between the values that can be written."""
        return [abs(s) * 10.0**-d for s, d in zip(self._scales, self._decimals, strict=True)]


class Lines:
    """Splits a stream at CR or LF. Half a line waits for its end, and an endless one is dropped."""

    def __init__(self, *, mid_line: bool) -> None:
        """With `mid_line`, the first line is dropped too: `123.5` may have come as `3.5`."""
        self._rest = b"\0" if mid_line else b""

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = (self._rest + data).replace(b"\r", b"\n").split(b"\n")
        self._rest = rest if len(rest) <= LONGEST_LINE else b"\0"
        return [line.decode(errors="replace") for line in lines if line and line[0]]
