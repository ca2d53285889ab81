"""The battery template with a few things changed."""

from datetime import UTC, datetime, timedelta

import numpy as np

from benchmarks.battery_cases import load
from steadyhand.runtime.spaces import Observation

START = datetime(2024, 6, 1, tzinfo=UTC)


def home(advisors=(), combiner=None, **changes):
    """Keys are dotted with `__`. It has an ideal battery, and no advisor unless told."""
    overrides = {"simulator.battery": "ideal", "site.timezone": "UTC"}
    overrides |= {key.replace("__", "."): value for key, value in changes.items()}
    return load(overrides, advisors=advisors and list(advisors), combiner=combiner)


def price_file(path, prices):
    """Write hourly prices from `START`."""
    rows = (f"{START + timedelta(hours=hour)},{price}" for hour, price in enumerate(prices))
    path.write_text("\n".join(["time,price", *rows]))
    return str(path)


def seen(plant, percent, net_kw=0.0, *, hour=0.0, power_kw=0.0, previous=None, applied_kw=0.0):
    """Return the plant's observation of these readings."""
    vector = np.array([percent, power_kw, net_kw + power_kw], dtype=float)[: plant.readings.size]
    tick = round(hour * 3600 / plant.context.period_s)
    readings = Observation(plant.readings, vector, tick, START.timestamp() + 3600 * hour)
    return plant.estimate(previous, readings, np.array([applied_kw]))


def records(site, duration, **how):
    found = []
    summary = site.simulate(duration, watch=found.append, **how)
    return found, summary
