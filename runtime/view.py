"""What a plant shows to people: on the dashboard, in reports, in metrics and over MQTT.

A view is never consulted in a tick, so it may take its time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from steadyhand.runtime.spaces import Field, Observation, Readings, Vector


@dataclass(frozen=True, slots=True)
class Load:
    """How much of one hard limit is in use. `value` is NaN if it is not known."""

    name: str
    value: float
    limit: float
    unit: str


class View:
    """As it stands, this shows every field of the observation. Subclass it to say more."""

    shown: Mapping[str, str] | None = None
    """A label for each field that is worth showing, of the observation or else the readings."""
    derived: Sequence[Field] = ()
    """Further fields that may be shown, which `value` works out: the mean of a fleet, say."""
    adds_up: bool = False
    """Whether the sum of the action over its parts means something, as it does for currents."""
    compared: tuple[str, ...] = ()
    """The figures of the summary's `plant` that a study shows beside the cost."""

    def value(self, name: str, readings: Readings, observation: Observation) -> Vector | float:
        """Return a shown field, with NaN wherever it means nothing just now."""
        source = observation if name in observation.layout.where else readings
        value: Vector | float = source[name]
        return value

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        """Return the load on each hard limit: the same limits, in the same order, every time."""
        return ()

    def states(self, observation: Observation) -> Mapping[str, str]:
        """Return a word or two on what each part is doing, such as `charging`."""
        return {}
