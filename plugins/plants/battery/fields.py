"""What a battery reads from its devices, and what it tells policies."""

from typing import Annotated, NamedTuple, Self, get_type_hints

from steadyhand.runtime.spaces import Field, Layout, Observation

BATTERY, METER = "battery", "meter"
"""The parts that devices are bound to."""


class State(NamedTuple):
    """The observation's single values. Two arrays of prices follow them."""

    energy_kwh: Annotated[float, "kWh", "What is stored, from the readings and the power since."]
    battery_kw: Annotated[float, "kW", "Its measured AC power, positive when charging."]
    net_load_kw: Annotated[float, "kW", "The site's load less its solar, without the battery."]
    import_price: Annotated[float, "/kWh", "The price of energy taken now, with the fee."]
    export_price: Annotated[float, "/kWh", "The price of energy fed in now."]
    priced_slots: Annotated[float, "", "How many slots have published prices, this one included."]
    battery_stale: Annotated[float, "", "1 if the battery's readings are missing."]
    grid_stale: Annotated[float, "", "1 if the meter's reading is missing."]
    astray_s: Annotated[float, "s", "How long the battery has not followed its commands."]
    meter_kw: Annotated[float, "kW", "The meter's last reading, positive when importing."]
    unchanged_s: Annotated[float, "s", "How long that reading has stood."]

    @classmethod
    def of(cls, observation: Observation) -> Self:
        return cls._make(observation.vector[: len(cls._fields)].tolist())


def with_state(observation: Observation, energy_kwh: float, battery_kw: float) -> Observation:
    """Return the same moment with another battery in it."""
    vector = observation.vector.copy()
    vector[:2] = energy_kwh, battery_kw
    return Observation(observation.layout, vector, observation.tick, observation.time)


def reading_layout(*, meter: bool) -> Layout:
    fields = [
        Field("battery_pct", "%", "Its state of charge.", (BATTERY,)),
        Field("battery_kw", "kW", "Its AC power, positive when charging.", (BATTERY,)),
        Field("grid_kw", "kW", "The site's power, positive when importing.", (METER,)),
    ]
    return Layout(fields if meter else fields[:2], needed=[field.name for field in fields])


def observation_layout(slots: int) -> Layout:
    hints = get_type_hints(State, include_extras=True)
    names = tuple(f"slot {slot}" for slot in range(slots))
    ahead = "By slot, from this one on. Past `priced_slots`, the last known price is repeated."
    return Layout(
        [
            *(Field(name, *hint.__metadata__) for name, hint in hints.items()),
            Field("import_prices", "/kWh", ahead, names),
            Field("export_prices", "/kWh", ahead, names),
        ]
    )
