"""Holds what chargers and meters measure against the wiring that the site file states.

A wrong line shows only while a car draws unevenly, and only where the meter's other load on the
stated line is less than that draw. So no finding does not prove the wiring right.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from steadyhand.plugins.plants.garage.limits import line_currents, upstream
from steadyhand.plugins.plants.garage.settings import Charger, GarageSettings
from steadyhand.runtime.spaces import Vector

Measured = Mapping[str, Mapping[str, float]]

_NOISE_A = 2.0
_LIVE_V, _DEAD_V = 80.0, 30.0


def miswired(settings: GarageSettings, measured: Measured) -> dict[str, str]:
    found = {
        name: " ".join(_of_charger(charger, measured.get(name, {})))
        for name, charger in settings.chargers.items()
    }
    found |= {name: _of_meter(settings, name, measured) for name in settings.meters}
    return {name: finding for name, finding in found.items() if finding}


def _of_charger(charger: Charger, values: Mapping[str, float]) -> Iterator[str]:
    terminals = len(charger.live_lines)
    if (spare_a := _three(values, "current_l{}_a")[terminals:].max(initial=0)) > _NOISE_A:
        yield (
            f"It draws {spare_a:.3g} A on a terminal that its lines, {charger.lines}, leave "
            "unwired. Correct its lines."
        )
    volts = [values.get(f"voltage_l{n}_v", math.nan) for n in "123"]
    if terminals == 3 and volts[0] > _LIVE_V and any(v < _DEAD_V for v in volts):
        yield f"Its lines are {charger.lines}, but a terminal has no voltage. Check its supply."


def _of_meter(settings: GarageSettings, name: str, measured: Measured) -> str:
    meter = settings.meters[name]
    if not (meter.includes_chargers and measured.get(name)):
        return ""
    meter_a = _three(measured[name], "meter_l{}_a", math.inf)

    def load(bay: str, charger: Charger) -> np.typing.NDArray[np.complex128]:
        path = dict(upstream(settings, charger.circuit)).get(meter.circuit, np.zeros((3, 3)))
        return np.asarray(
            path @ line_currents(charger) @ _three(measured.get(bay, {}), "current_l{}_a")
        )

    def fits(lines_a: Vector) -> bool:
        return bool((0.95 * lines_a - meter_a <= _NOISE_A).all())

    loads = {bay: load(bay, charger) for bay, charger in settings.chargers.items()}
    total = np.sum(list(loads.values()), axis=0)
    if fits(abs(total)):
        return ""
    line = int((abs(total) - meter_a).argmax())
    guesses = (
        f'{bay} had lines = "{lines}"'
        for bay, charger in settings.chargers.items()
        for lines in _rewirings(charger)
        if fits(abs(total - loads[bay] + load(bay, charger.model_copy(update={"lines": lines}))))
    )
    guess = next(guesses, None)
    return (
        f"It reads {meter_a[line]:.3g} A on L{line + 1}, where the site's wiring puts "
        f"{abs(total[line]):.3g} A of charging. "
        + (f"That would fit if {guess}. " if guess else "")
        + "Check the chargers' lines, and the meter's circuit and includes_chargers."
    )


def _rewirings(charger: Charger) -> list[str]:
    """Return every way to wire it, rotations first, since those are what installers do."""
    orders = sorted(permutations("123"), key=lambda order: "".join(order) not in "12312")
    terminals = len(charger.live_lines)
    return [
        "-".join(f"L{n}" for n in order[:terminals]) + "-N" * (terminals == 1) for order in orders
    ]


def _three(values: Mapping[str, float], name: str, missing: float = 0.0) -> Vector:
    found = np.array([values.get(name.format(n), math.nan) for n in "123"])
    return np.where(np.isnan(found), missing, abs(found))
