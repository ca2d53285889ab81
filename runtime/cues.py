"""What a plant tells a learner about itself. Without it, a learner takes everything as it comes."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Alike:
    """The action's parts are interchangeable, so that one small policy can serve them all."""

    in_play: str
    """The field, per part, that is 1 while that part's action matters and 0 otherwise."""
    cost_by: str
    """The field, per part, in proportion to which the last tick's cost is theirs."""


@dataclass(frozen=True, slots=True)
class Cues:
    fields: tuple[str, ...] = ()
    """The fields worth learning from, if not all are. Leave out counters that only grow.

    A learner that keeps a table has a row for each combination of those that have `levels`.
    """
    alike: Alike | None = None
