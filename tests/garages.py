"""Small garages for tests, built without a file."""

from pathlib import Path

import numpy as np

from steadyhand.plugins.plants.garage.fields import Reports
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import assign
from steadyhand.runtime.spaces import Observation


def charger(circuit="main", lines="L1-L2-L3", fallback_a=0, **more):
    return {
        "circuit": circuit,
        "lines": lines,
        "max_current_a": 32,
        "fallback_a": fallback_a,
    } | more


def garage(chargers=4, limit_a=32, fallback_a=0, **overrides):
    """Return a site. Overrides are dotted keys, with `__` for the dot."""
    if isinstance(chargers, int):
        chargers = [charger(fallback_a=fallback_a) for _ in range(chargers)]
    document = {
        "site": {"period": "1s"},
        "controller": {"use": "fair-share"},
        "simulator": {"parked": len(chargers)},
        "plant": {
            "use": "garage",
            "line_to_neutral_v": 230,
            "price": 0.25,
            "unmet_penalty_per_kwh": 0.6,
            "circuits": {"main": {"limit_a": limit_a}},
            "chargers": {f"bay-{n}": each for n, each in enumerate(chargers, start=1)},
        },
    }
    assign(document, {key.replace("__", "."): value for key, value in overrides.items()})
    return Site(Path("site.toml"), document)


def readings(plant, tick, **fields):
    """Return readings with a car at every charger, unless `fields` say otherwise."""
    vector = plant.readings.missing()
    Reports.of(vector, len(plant.chargers)).plugged[:] = 1
    for name, value in fields.items():
        vector[plant.readings.where[name]] = value
    return Observation(plant.readings, vector, tick, tick * plant.context.period_s)


def observe(plant, previous=None, applied=0.0, after_ticks=1, **fields):
    tick = previous.tick + after_ticks if previous else 0
    applied = np.broadcast_to(np.array(applied, dtype=float), len(plant.chargers))
    return plant.estimate(previous, readings(plant, tick, **fields), applied)
