"""Mistakes in what a user gave us, gathered so that all are reported together."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches


@dataclass(frozen=True, slots=True)
class Problem:
    """What was found and what to do, at a dotted key or a row of a file."""

    place: str
    message: str
    file: str = ""

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.place, self.message) if part)

    def under(self, place: str, file: str = "") -> "Problem":
        """Put this problem inside a section, unless it already names a file of its own."""
        if self.file:
            return self
        return replace(self, place=".".join(filter(None, (place, self.place))), file=file)


class InputError(ValueError):
    """Bad input. Commands print each problem and exit with status 2."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = tuple(dict.fromkeys(problems))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Problems(list[Problem]):
    """Collects problems, so that one mistake does not hide the next."""

    def add(self, place: str, message: str, file: str = "") -> None:
        self.append(Problem(place, message, file))

    @contextmanager
    def under(self, place: str) -> Iterator[None]:
        """Note the problems that the block raises, and carry on after it."""
        try:
            yield
        except InputError as error:
            self.extend(problem.under(place) for problem in error.problems)

    def raise_any(self, file: str = "") -> None:
        if self:
            raise InputError(*(problem.under("", file) for problem in self))


def counted(number: int, noun: str) -> str:
    """Return `1 circuit` or `3 circuits`."""
    return f"{number} {noun}{'s' * (number != 1)}"


def suggest(found: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if near := get_close_matches(found, names, n=1, cutoff=0.7):
        return f"Did you mean {near[0]}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from {', '.join(names[:20])}{', ...' * (len(names) > 20)}."
