"""What a garage reads from its chargers, and what it tells policies."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Annotated, NamedTuple, Self, get_type_hints

from steadyhand.runtime.spaces import Field, Layout, Observation, Vector


class Fault(IntEnum):
    NONE = 0
    STALE = 1
    DISOBEYS = 2
    WRONG_FALLBACK = 3
    UNMETERED = 4


class Reports(NamedTuple):
    """The readings, one value per charger. Only `plugged` is required."""

    plugged: Annotated[Vector, "", "1 with a car attached. Missing: the charger is unreachable."]
    session: Annotated[Vector, "", "Any number that changes with each new car."]
    current_l1_a: Annotated[Vector, "A", "Measured on the charger's own first terminal."]
    current_l2_a: Annotated[Vector, "A", "On its second, if it is three-phase."]
    current_l3_a: Annotated[Vector, "A", "On its third."]
    energy_kwh: Annotated[Vector, "kWh", "Its energy counter, which may restart with each car."]
    pilot_a: Annotated[Vector, "A", "The pilot that it holds, read back."]
    fallback_a: Annotated[Vector, "A", "The fallback that it says it has."]
    watchdog_s: Annotated[Vector, "s", "How long it holds a pilot after contact is lost."]
    age_s: Annotated[Vector, "s", "Since the oldest of these values was asked for."]
    departure_time: Annotated[Vector, "s", "The Unix time at which the driver means to leave."]
    requested_kwh: Annotated[Vector, "kWh", "What the driver asked for."]
    stuck_a: Annotated[Vector, "A", "Added by the interlock: what it may draw despite its pilot."]

    @classmethod
    def of(cls, vector: Vector, chargers: int) -> Self:
        return cls(*vector[: len(cls._fields) * chargers].reshape(-1, chargers))


class Ports(NamedTuple):
    """The observation, one value per charger. A car's fields stay as they were once it has left."""

    plugged: Annotated[Vector, "", "1 with a car attached."]
    wanting: Annotated[Vector, "", "1 until the car has been seen to refuse energy."]
    visit: Annotated[Vector, "", "How many cars have come to this charger."]
    parked_h: Annotated[Vector, "h", "Since the car came."]
    stated: Annotated[Vector, "", "1 if the driver gave the next two; else they are 6 and 10."]
    stay_h: Annotated[Vector, "h", "The stated stay, from arrival."]
    requested_kwh: Annotated[Vector, "kWh", "The stated need."]
    delivered_kwh: Annotated[Vector, "kWh", "To this car so far."]
    last_kwh: Annotated[Vector, "kWh", "Delivered since the last tick, to whichever car."]
    current_a: Annotated[Vector, "A", "The highest of its measured currents."]
    kw_per_a: Annotated[Vector, "kW/A", "Power per ampere, for the phases that this car uses."]
    usable_a: Annotated[Vector, "A", "The most that the car is thought to take."]
    pilot_a: Annotated[Vector, "A", "The last pilot sent."]
    floor_a: Annotated[Vector, "A", "The least pilot allowed now, limits permitting."]
    ceiling_a: Annotated[Vector, "A", "The highest pilot of use now."]
    reserved_a: Annotated[Vector, "A", "What it counts as under the limits, even when paused."]
    locked_s: Annotated[Vector, "s", "What is left of the minimum on or off time."]
    unused_s: Annotated[Vector, "s", "How long the car has drawn well under its pilot."]
    fault: Annotated[Vector, "", "1 unreachable, 2 disobedient, 3 wrong fallback, 4 meter lost."]
    session: Annotated[Vector, "", "The charger's last session number, or -1."]
    counter_kwh: Annotated[Vector, "kWh", "Its last energy count, or -1."]
    uncounted_s: Annotated[Vector, "s", "Since that count."]

    @classmethod
    def of(cls, observation: Observation) -> Self:
        return cls.within(observation.layout, observation.vector)

    @classmethod
    def within(cls, layout: Layout, vector: Vector) -> Self:
        """Return views into `vector`, so that writing to them changes it."""
        chargers = len(layout.fields[0].parts)
        return cls(*vector[: len(cls._fields) * chargers].reshape(-1, chargers))


def shared_fields(rows: Sequence[str]) -> list[Field]:
    return [
        Field("price", "/kWh", "The price now."),
        Field("headroom", "", "The share of each limit that chargers may use.", tuple(rows)),
    ]


def fields_of(table: type, parts: tuple[str, ...]) -> list[Field]:
    hints = get_type_hints(table, include_extras=True)
    return [Field(name, *hint.__metadata__, parts=parts) for name, hint in hints.items()]  # type: ignore[misc]
