"""The battery's three years on public data, and a judge of the promise."""

import os
from pathlib import Path

import numpy as np

import steadyhand
import steadyhand.plugins
from steadyhand.runtime.settings import parse_duration

_TEMPLATE = Path(steadyhand.plugins.__file__).with_name("templates") / "battery.toml"
YEAR = "8760h"


def advisor(name):
    return f"{Path(__file__).with_name('battery_advisors.py')}:{name}"


def _home(data, price, start):
    # The house is in Sydney and the prices are French: its July is moved to their January.
    file = {"file": str(data / "site_ausgrid_customer12.csv"), "timezone": "+10", "move_to": start}
    return {
        "plant.price": str(data / price),
        "plant.max_charge_kw": 5 / 0.95,
        "plant.max_discharge_kw": 5 * 0.95,
        "simulator.load": file | {"column": "load_kw"},
        "simulator.solar": file | {"column": "pv_kw", "scale": 5 / 1.04},
    }


def cases(data=None):
    """Return each case as changes to the template. Power is limited on the stored side."""
    data = Path(data or os.environ["STEADYHAND_DATA"]).resolve() / "battery"
    caiso = {"file": str(data / "price_caiso_dam_2019.csv"), "column": "NP15SLAK_5_N001"}
    return {
        "home 2023": _home(data, "price_entsoe_2023.csv", "2023-01-01T00:00"),
        "home 2022": _home(data, "as-downloaded/entsoe_old_FR_2022.csv", "2022-01-01T00:00"),
        "arbitrage": {
            "site.timezone": "America/Los_Angeles",
            "controller.use": "price-quantile",
            "plant.price": caiso | {"unit": "USD/MWh", "published": "live"},
            "plant.meter": False,
            "plant.import_fee": 0,
            "plant.wear_per_kwh": 0.002,
            "plant.capacity_kwh": 2000,
            "plant.max_charge_kw": 1000 / 0.95,
            "plant.max_discharge_kw": 1000 * 0.95,
            "plant.import_limit_kw": 1100,
            "plant.export_limit_kw": 1100,
        },
    }


def load(overrides, controller=None, **choices):
    if controller:
        overrides = overrides | {"controller.use": controller}
    return steadyhand.load(_TEMPLATE, overrides, **choices)


def running_costs(site, duration):
    """Return the simulator's cost and saving at the start of each tick and at the end."""
    totals = []

    def note(_=None):
        outcome = session.simulator.outcome()
        totals.append((outcome.cost, outcome.figures["saving"]))

    with site.open() as session:
        summary = session.run(parse_duration(duration), note)
        note()
    return *np.array(totals).T, summary


def worst_window(site, alone, duration):
    """Return the most by which any stretch passed its allowance, and the run's summary.

    `alone` is `running_costs` of a separate run of the controller. The ledger is not consulted.
    """
    costs, _, summary = running_costs(site, duration)
    trusted_costs, savings, _ = alone
    terms = site.plant.terms()
    allowed = summary["budget"]["allowance"] * np.maximum.accumulate(abs(savings))
    excess = costs - trusted_costs - allowed - terms.drip * np.arange(costs.size)
    return float((excess - np.minimum.accumulate(excess)).max()), summary
