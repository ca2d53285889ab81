"""What a way of training is given. It is called with the `Ground` and this, and returns a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Lesson:
    rounds: int | None
    """How long to train, in the method's own steps. None is its default."""
    recordings: Sequence[Path]
    ranges: Mapping[str, tuple[float, float]]
    """The settings to tune, each from its least value to its greatest."""
    jobs: int | None
    watch: Callable[[int, int], None]
    """To be told how many rounds are done, and of how many."""
