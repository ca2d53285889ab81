"""The garage as it really is: true needs, true currents and the true bill."""

import logging
import math
from collections import deque
from copy import deepcopy

import numpy as np
from numpy.typing import ArrayLike

from steadyhand.plugins.plants.garage.fields import Reports
from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.runtime.contracts import Outcome, Plant, Simulator
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.garage.bill import Bill
from steadyhand.simulators.garage.breakers import Breakers
from steadyhand.simulators.garage.cars import Cars
from steadyhand.simulators.garage.visits import SimulatorSettings, Timetable, Visit

_LONGEST_STEP_S = 300  # taper and price are steady within a step
_DEFAULT_S, _DEFAULT_TICKS = 7 * 86400, 20_000
_SOON_S = 1e-6
log = logging.getLogger(__name__)

_HASTE = 1e-4  # of the penalty


class GarageSimulator(Simulator):
    """Cost is the bill, plus the penalty on what each car lacked when it left."""

    Settings = SimulatorSettings
    driver = "profile"

    def __init__(self, plant: Garage, settings: SimulatorSettings) -> None:
        self._garage = plant
        self._bill = Bill(plant)
        self.timetable = Timetable(plant, settings, self._bill.supply.start)
        self.start_time = self.timetable.start_time
        self.duration_s = min(_DEFAULT_S, _DEFAULT_TICKS * plant.context.period_s)
        self.instant = settings.cars == "ideal"
        self.breakers = Breakers(plant.settings)
        self.cars = Cars(self.breakers.kv, ideal=self.instant)
        self.cars.pilot_a = plant.safe(None)
        self.finished: deque[tuple[Visit, float]] = deque(maxlen=10_000)
        """The latest visits that have ended, each with the energy that it lacked."""
        self._most_kw = self.cars.kw_per_a * plant.action.high
        self._present: dict[int, Visit] = {}
        self._now_s = self._needed_kwh = self._unmet_kwh = 0.0
        self._next_departure_s = math.inf
        self._pauses = self._arrivals = self._under_half = 0
        self._judged = b""
        self._vector = plant.readings.missing()
        self._reports = reports = Reports.of(self._vector, len(plant.chargers))
        for field in (reports.plugged, reports.session, reports.energy_kwh, reports.age_s):
            field[:] = 0
        reports.fallback_a[:] = plant.safe(None)
        self._meters = self._vector[len(reports) * len(plant.chargers) :][
            : 4 * len(plant.settings.meters)
        ]
        self._meters[:] = 0
        for circuit, amperes in settings.other_load_a.items():
            self.set_other_load(circuit, amperes)
        self._loaded_circuit = settings.other_load_on
        if self._loaded_circuit:
            self._follow_other_load(self._loaded_circuit)

    def set_other_load(self, circuit: str, amperes: ArrayLike) -> None:
        """From now on, a circuit also feeds this load, at unity power factor."""
        if circuit not in (known := self._garage.settings.circuits):
            message = f"no circuit is named {circuit!r}. {suggest(circuit, known)}"
            raise InputError(Problem("other_load_a", message))
        self.breakers.set_other_load(circuit, amperes)
        self._judged = b""

    def seed(self, rng: np.random.Generator) -> None:
        self._visit_rng, self._car_rng = rng.spawn(2)
        self._visits = self.timetable.visits(deepcopy(self._visit_rng), self._most_kw)
        self._coming = next(self._visits, None)
        self.timetable.warn_of_strangers()

    def advance(self, elapsed_s: float) -> None:
        while True:
            self._come_and_go()
            if self._loaded_circuit:
                self._follow_other_load(self._loaded_circuit)
            self._respond()
            if self._now_s >= elapsed_s - _SOON_S:
                return
            until_s = min(elapsed_s, self._now_s + _LONGEST_STEP_S, self._next_departure_s)
            until_s = min(until_s, self._coming.arrival_s if self._coming else math.inf)
            if not self.instant:
                until_s = min(until_s, float(self.cars.due_s.min()))
            step_kwh = self.cars.charge(hours := (until_s - self._now_s) / 3600)
            self._reports.energy_kwh[:] += step_kwh
            self._bill.add(self.start_time + self._now_s, float(step_kwh.sum()), hours)
            self._now_s = until_s

    def read(self) -> Vector:
        self._reports.pilot_a[:] = self.cars.pilot_a
        return self._vector.copy()

    def write(self, action: Action) -> None:
        if action.tobytes() == self.cars.pilot_a.tobytes():
            return
        cut = (action == 0) & (self.cars.pilot_a > 0)
        self._pauses += int(np.count_nonzero(cut * self.cars.current_a))
        self.cars.signal(np.array(action), self._now_s)

    def outcome(self) -> Outcome:
        delivered_kwh = float(self._reports.energy_kwh.sum())
        never_full = [port for port, visit in self._present.items() if math.isinf(visit.need_kwh)]
        figures = {
            "delivered_kwh": delivered_kwh,
            "needed_kwh": self._needed_kwh + float(self._reports.energy_kwh[never_full].sum()),
            "pauses": self._pauses,
            "cars": self._arrivals,
            "cars_under_half": self._under_half,
            **self._bill.figures(),
            "peak_load": self.breakers.peak_load,
        }
        penalty = self._garage.settings.unmet_penalty_per_kwh * self._unmet_kwh
        return Outcome(self._bill.cost + penalty, self.breakers.violations, figures)

    def reload(self, plant: Plant) -> None:
        assert isinstance(plant, Garage)
        self._garage = plant
        self._bill.follow(plant)

    def hindsight(self, duration_s: float) -> float | None:
        best = self._optimum(duration_s, 0)
        return best[0] if best else None

    def hindsight_plan(self, duration_s: float) -> Vector | None:
        best = self._optimum(duration_s, _HASTE * self._garage.settings.unmet_penalty_per_kwh)
        return best[1] if best else None

    def _optimum(self, duration_s: float, haste: float) -> tuple[float, Vector] | None:
        from steadyhand.simulators.garage.hindsight import TooLargeError, optimum

        visits = self.timetable.visits(deepcopy(self._visit_rng), self._most_kw)
        try:
            return optimum(self._garage, self._bill, visits, self.start_time, duration_s, haste)
        except TooLargeError as cause:
            log.warning("The hindsight optimum is left out: %s. A shorter run may have one.", cause)
            return None

    def _follow_other_load(self, circuit: str) -> None:
        load_kw = self._bill.supply.value("other_load", self.start_time + self._now_s)
        self.set_other_load(circuit, 1000 * load_kw / 3 / self._garage.settings.line_to_neutral_v)

    def _respond(self) -> None:
        self.cars.respond(self._now_s)
        if (drawn := self.cars.current_a.tobytes()) != self._judged:
            reports, currents_a = self._reports, self.cars.terminals * self.cars.current_a
            reports.current_l1_a[:], reports.current_l2_a[:], reports.current_l3_a[:] = currents_a
            self.breakers.judge(currents_a)
            self._judged = drawn
            if self._meters.size:
                self._meters.reshape(4, -1)[:3] = self.breakers.meters_a()

    def _come_and_go(self) -> None:
        now_s = self._now_s + _SOON_S
        if self._next_departure_s > now_s and not (
            self._coming and self._coming.arrival_s <= now_s
        ):
            return
        for visit in [visit for visit in self._present.values() if visit.departure_s <= now_s]:
            self._leave(visit)
        while self._coming and self._coming.arrival_s <= now_s:
            if self._coming.port in self._present:  # records can overlap; the later one wins
                self._leave(self._present[self._coming.port])
            self._arrive(self._coming)
            self._coming = next(self._visits, None)
        departures_s = (visit.departure_s for visit in self._present.values())
        self._next_departure_s = min(departures_s, default=math.inf)

    def _arrive(self, visit: Visit) -> None:
        port, charge, reports = visit.port, visit.charge, self._reports
        self._present[port] = visit
        self.cars.plug_in(port, visit.need_kwh, self._now_s, self._car_rng)
        self._arrivals += 1
        self._needed_kwh += visit.need_kwh if math.isfinite(visit.need_kwh) else 0
        reports.plugged[port], reports.session[port] = 1, self._arrivals
        reports.departure_time[port] = charge.stated_departure or np.nan
        reports.requested_kwh[port] = (
            np.nan if charge.requested_kwh is None else charge.requested_kwh
        )

    def _leave(self, visit: Visit) -> None:
        port, reports = visit.port, self._reports
        lacking_kwh = float(self.cars.wanted_kwh[port])
        del self._present[port]
        self.cars.wanted_kwh[port] = self.cars.current_a[port] = reports.plugged[port] = 0
        self._unmet_kwh += lacking_kwh
        self._under_half += bool(lacking_kwh > visit.need_kwh / 2)
        self.finished.append((visit, lacking_kwh))
        reports.departure_time[port] = reports.requested_kwh[port] = np.nan
