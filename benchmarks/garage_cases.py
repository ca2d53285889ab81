"""The Caltech and JPL garages on real records, and judges that share no code with the product.

They need the public data at `STEADYHAND_DATA`, with the two site files in `sites/` beside it.
"""

import gzip
import json
import math
import os
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

import steadyhand
from benchmarks import garage_advisors
from steadyhand.runtime.sitefile import read_toml

DATA = Path(os.environ.get("STEADYHAND_DATA", "data")).resolve()
YEARS = {2019: "05-01_2019-08-31", 2020: "02-01_2020-05-31", 2021: "05-01_2021-08-31"}


@dataclass(frozen=True)
class Case:
    garage: str
    kw: float
    start: date = date(2019, 8, 3)

    @property
    def path(self):
        return DATA.parent / "sites" / f"{self.garage}.toml"

    def sessions(self, year):
        return DATA / "ev/sessions" / f"{self.garage}_{year}-{YEARS[year]}.csv.gz"

    def overrides(self):
        """Return the site file's own garage, on this case's records and transformers."""
        circuits = read_toml(self.path)["plant"]["circuits"]
        ratings = {n: c["transformer_kva"] for n, c in circuits.items() if "transformer_kva" in c}
        scale = self.kw / sum(ratings.values())
        return {
            "simulator.sessions": str(self.sessions(self.start.year)),
            "simulator.start": self.start,
            **{f"plant.circuits.{n}.transformer_kva": kva * scale for n, kva in ratings.items()},
        }

    def reference(self, scratch):
        """Return the reference setting: 208 V, whole amperes, and history up to June 2019."""
        header, *rows = gzip.decompress(self.sessions(2019).read_bytes()).decode().splitlines()
        history = Path(scratch, f"{self.garage}-history.csv")
        history.write_text("\n".join([header, *(row for row in rows if row < "2019-07")]))
        volts = 208 / math.sqrt(3)
        found = self.overrides()
        for key in [key for key in found if key.endswith("kva")]:
            rated_a = found.pop(key) * 1000 / (3 * 120)  # as published, at 120 V
            # JPL's published primaries are too wide to bind, which leaves a limit on each line.
            wiring = {"transformer_kva": 3 * volts * rated_a / 1000}
            found[key.rpartition(".")[0]] = {"limit_a": rated_a} if self.garage == "jpl" else wiring
        for name, charger in read_toml(self.path)["plant"]["chargers"].items():
            found[f"plant.chargers.{name}"] = {k: v for k, v in charger.items() if k != "steps_a"}
        return found | {
            "plant.line_to_neutral_v": volts,
            "simulator.end": self.start + timedelta(28),
            "advisors.planner.history": str(history),
        }

    def run(self, overrides, days, advisor="garage-planner", **choices):
        """Simulate with the site's planner, with "none", or with a class of `garage_advisors`."""
        if not isinstance(advisor, str):
            advisor = f"{garage_advisors.__file__}:{advisor.__name__}"
        if advisor != "garage-planner":
            overrides = {k: v for k, v in overrides.items() if not k.startswith("advisors")}
        site = steadyhand.load(self.path, overrides, advisors=[advisor], **choices)
        return Run(site, days * 86400)

    def worst_load(self, run):
        """Return the highest share of any limit in acnportal's own matrices that a run reached."""
        network = json.loads((DATA / "ev/networks" / f"{self.garage}.json").read_text())
        ports = [run.site.plant.chargers.index(station["id"]) for station in network["stations"]]
        turns = np.exp(1j * np.radians([station["phase_deg"] for station in network["stations"]]))
        scale = self.kw / sum(network["transformer_kw"].values())
        return max(
            np.abs(amperes[:, ports] @ (turns * row["coefficients"])).max()
            / (row["limit_a"] * (scale if "ary " in row["name"] else 1))  # primary or secondary
            for row in network["constraints"]
            for amperes in (run.pilots_a, run.currents_a)
        )


CASES = {
    "C30": Case("caltech", 30),
    "J100": Case("jpl", 100),
    "C150": Case("caltech", 150),
    "J195": Case("jpl", 195),
    "J50": Case("jpl", 50, date(2021, 7, 3)),
}


class Run:
    """One simulation, with the simulator's true energy and bill at every tick."""

    def __init__(self, site, duration_s):
        self.site = site
        totals, pilots, currents = [], [], []
        with site.open() as session:

            def note(record=None):
                figures = session.simulator.outcome().figures
                totals.append((figures["delivered_kwh"], figures["bill"]))
                if record:
                    pilots.append(record.action)
                    currents.append(record.readings["current_l1_a"])

            self.summary = session.run(duration_s, note)
            note()
            self.lacking_kwh = {visit.charge: kwh for visit, kwh in session.simulator.finished}
        self.energy_kwh, self.bill = np.array(totals).T
        self.pilots_a, self.currents_a = np.array(pilots), np.array(currents)
        self.cost = self.summary["cost"]

    def saving(self, alone):
        return 1 - self.cost / alone.cost

    def worst_window(self, alone):
        """Return the largest excess over the allowance in any window, as a share of the stake."""
        budget, penalty = self.summary["budget"], self.site.plant.settings.unmet_penalty_per_kwh
        booked = self.bill - alone.bill - penalty * (self.energy_kwh - alone.energy_kwh)
        excess = booked - budget["allowance"] * alone.bill
        return (excess - np.minimum.accumulate(excess)).max() / budget["stake"]

    def worst_shortfall_kwh(self, alone):
        return max(kwh - alone.lacking_kwh[charge] for charge, kwh in self.lacking_kwh.items())
