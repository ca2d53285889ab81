"""Turns what chargers report into what is known about each car."""

import math

import numpy as np
from numpy import copyto, count_nonzero
from numpy.typing import NDArray

from steadyhand.plugins.plants.garage.fields import Fault, Ports, Reports, fields_of, shared_fields
from steadyhand.plugins.plants.garage.limits import terminal_count, terminal_kv
from steadyhand.plugins.plants.garage.meters import Meters
from steadyhand.plugins.plants.garage.room import Grid, Room
from steadyhand.plugins.plants.garage.settings import GarageSettings
from steadyhand.plugins.plants.garage.supply import Supply
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.spaces import Action, Field, Layout, Observation, Readings, Vector

Mask = NDArray[np.bool_]

UNSTATED_STAY_H = 6.0
UNSTATED_KWH = 10.0
_DRAWING_A = 1.0  # under this, a car is only keeping itself awake
_PATIENCE_S = 60.0  # a paused car can take 30 s to wake
# Many cars draw a little under any pilot. Following them down would end at zero.
_UNUSED_A, _UNUSED_SHARE = 3.0, 0.15
_COUNTER_STEP_KWH = 1.0  # the coarsest energy counter


def is_blind(faults: Vector) -> Mask:
    """Return which chargers lack an input that their limits need, and so get their fallback."""
    blind: Mask = (faults == Fault.STALE.value) | (faults == Fault.UNMETERED.value)
    return blind


class Estimator:
    def __init__(
        self, context: Context, settings: GarageSettings, grid: Grid, supply: Supply
    ) -> None:
        self._supply = supply
        self._context = context
        self._settings = settings
        self._grid = grid
        self.meters = Meters(settings, grid) if settings.meters else None
        rows = [f"{limit.name} #{row}" for row, limit in enumerate(grid.row_limits)]
        read = fields_of(Reports, tuple(settings.chargers))
        observed = fields_of(Ports, tuple(settings.chargers)) + shared_fields(rows)
        observed += supply.fields()
        if self.meters:
            read += self.meters.reading_fields()
            observed += self.meters.observation_fields()
        read.append(Field("price", "/kWh", "A price that overrules the tariff's."))
        self.readings, self.layout = Layout(read, needed=["plugged"]), Layout(observed)
        chargers = settings.chargers.values()
        self.fallback_a = np.array([charger.fallback_a for charger in chargers], dtype=float)
        self._terminal_kv = np.array([terminal_kv(settings, charger) for charger in chargers])
        self._terminals = np.array([terminal_count(charger) for charger in chargers], dtype=float)
        self._three_phase = self._terminals > 1
        self.kw_per_a = self._terminal_kv * self._terminals
        self._most_kwh_per_s = 2 * self.kw_per_a * grid.most_a / 3600  # twice what can flow

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        vector = previous.vector.copy() if previous else self._blank()
        elapsed_s = (readings.tick - previous.tick) * self._context.period_s if previous else 0.0
        ports = Ports.within(self.layout, vector)
        reports = Reports.of(readings.vector, applied.size)
        heard = np.isfinite(reports.plugged)
        offered_a = np.fmin(applied, reports.pilot_a)

        self._count_energy(ports, reports, heard, elapsed_s)
        self.note_pilots(ports, applied, elapsed_s)
        self._measure(ports, reports, offered_a)
        self._learn_appetite(ports, offered_a, heard, elapsed_s)
        ports.parked_h[:] += ports.plugged * (elapsed_s / 3600)
        if count_nonzero((reports.plugged != ports.plugged) | (reports.session != ports.session)):
            self._follow_visits(ports, reports, heard)
        self._hear_drivers(ports, reports, readings.time)
        self._reserve(ports, reports, heard)
        where = self.layout.where
        if math.isnan(price := readings["price"]):
            price = self._supply.prices.at(readings.time)
        if self._supply.has_rates:
            price, rates = self._supply.rates(readings.time, price)
            for name, rate in zip(rates._fields, rates, strict=True):
                vector[where[name]] = rate
        vector[where["price"]] = price
        vector[where["headroom"]] = 1.0
        if meters := self.meters:
            lines = meters.lines(vector)
            vector[where["headroom"]] -= meters.update(lines, readings, reports, elapsed_s)
            ports.fault[(lines.meter_stale[:, 0] @ meters.covers > 0) & heard] = Fault.UNMETERED
        self.bound(ports, vector[where["headroom"]])
        return Observation(self.layout, vector, readings.tick, readings.time)

    def note_pilots(self, ports: Ports, pilots: Action, elapsed_s: float) -> None:
        """Start the minimum on or off time of each car that `pilots` switched."""
        if pilots.tobytes() == ports.pilot_a.tobytes() and not count_nonzero(ports.locked_s):
            return
        on = pilots > 0
        switched = on != (ports.pilot_a > 0)
        if count_nonzero(switched):
            rest_s = self._settings.min_off * (ports.current_a > 0)  # only if it had been drawing
            lock_s = np.where(on, self._settings.min_on, rest_s) * ports.wanting
            copyto(ports.locked_s, lock_s, where=switched)
        np.maximum(ports.locked_s - elapsed_s, 0, out=ports.locked_s)
        ports.pilot_a[:] = pilots

    def bound(self, ports: Ports, headroom: Vector) -> None:
        """Set floors and ceilings so that the floors always fit, raising `headroom` if need be."""
        grid = self._grid
        np.multiply(ports.plugged, ports.usable_a > 0, out=ports.wanting)
        # An ampere to spare lets a car show that it would now take more.
        np.multiply(grid.round_up(ports.usable_a + 1), ports.wanting, out=ports.ceiling_a)
        ports.floor_a.fill(0)
        if locks := count_nonzero(ports.locked_s):
            locked, on = ports.locked_s > 0, ports.pilot_a > 0
            copyto(ports.floor_a, grid.least_a * ports.wanting, where=locked & on)
            copyto(ports.ceiling_a, 0, where=locked & ~on)
        if faults := count_nonzero(ports.fault):
            for pilots in (ports.floor_a, ports.ceiling_a):
                copyto(pilots, self.fallback_a, where=is_blind(ports.fault))
        if not (locks or faults or self.meters):
            return  # only the fallbacks are counted, and `check` has seen that they fit
        room = Room(grid, ports.reserved_a, headroom)
        if not room.fits(ports.floor_a):
            nothing = np.zeros_like(ports.floor_a)
            overload = np.maximum(0, -room.slack(nothing))
            ports.ceiling_a[overload @ grid.shares > 0] = 0
            floors = np.minimum(ports.floor_a, ports.ceiling_a)
            ports.floor_a[:] = room.serve(nothing, floors, np.arange(floors.size))
            headroom += overload * (1 + 1e-6) + 1e-9 * (overload > 0)

    def _blank(self) -> Vector:
        vector = np.zeros(self.layout.size)
        ports = Ports.within(self.layout, vector)
        ports.session[:] = ports.counter_kwh[:] = -1
        ports.kw_per_a[:] = self.kw_per_a
        return vector

    def _count_energy(self, ports: Ports, reports: Reports, heard: Mask, elapsed_s: float) -> None:
        ports.uncounted_s[:] += elapsed_s
        counted_kwh = reports.energy_kwh.round(9)  # so that a register's rounding changes no plan
        step_kwh = counted_kwh - ports.counter_kwh
        most_kwh = self._most_kwh_per_s * ports.uncounted_s + _COUNTER_STEP_KWH
        believed = (step_kwh >= 0) & (step_kwh <= most_kwh) & (ports.counter_kwh >= 0)
        if count_nonzero(believed) < believed.size:
            # With no counter, or one that restarted or jumped, go by the current.
            drawn_a = np.minimum(np.fmax(reports.current_l1_a, ports.current_a), self._grid.most_a)
            guess_kwh = ports.kw_per_a * np.maximum(drawn_a, 0) * ports.uncounted_s / 3600
            step_kwh = np.where(believed, step_kwh, guess_kwh * ports.plugged) * heard
            counted_kwh = np.where(np.isfinite(counted_kwh), counted_kwh, -1)
        np.multiply(step_kwh, heard, out=ports.last_kwh)
        ports.delivered_kwh[:] += ports.last_kwh
        copyto(ports.counter_kwh, counted_kwh, where=heard)
        ports.uncounted_s[:] *= ~heard

    def _measure(self, ports: Ports, reports: Reports, offered_a: Vector) -> None:
        currents = (reports.current_l1_a, reports.current_l2_a, reports.current_l3_a)
        highest_a = np.fmax(np.fmax(currents[0], currents[1]), currents[2])
        # A missing current is never zero: take the car to draw what it was offered.
        ports.current_a[:] = np.where(np.isfinite(highest_a), highest_a, offered_a * ports.plugged)
        if count_nonzero(self._three_phase):
            total_a = currents[0] + currents[1] + currents[2]
            told = self._three_phase & (highest_a >= _DRAWING_A) & np.isfinite(total_a)
            phases = (total_a[told] / highest_a[told]).round().clip(1, 3)
            ports.kw_per_a[told] = self._terminal_kv[told] * phases

    def _learn_appetite(
        self, ports: Ports, offered_a: Vector, heard: Mask, elapsed_s: float
    ) -> None:
        """A car that has long drawn well under its pilot is thought to take no more than that."""
        drawn_a = ports.current_a * (ports.current_a >= _DRAWING_A)
        short = offered_a - drawn_a >= np.maximum(_UNUSED_A, _UNUSED_SHARE * offered_a)
        np.multiply(ports.unused_s + elapsed_s, short & heard, out=ports.unused_s)
        if count_nonzero(hungrier := drawn_a > ports.usable_a + 0.5):
            copyto(ports.usable_a, self._grid.most_a, where=hungrier & heard)
        if count_nonzero(sated := ports.unused_s >= _PATIENCE_S):
            copyto(ports.usable_a, drawn_a.round(3), where=sated)
            copyto(ports.unused_s, 0, where=sated)

    def _follow_visits(self, ports: Ports, reports: Reports, heard: Mask) -> None:
        plugged = reports.plugged > 0
        numbered = reports.session >= 0
        swapped = numbered & (reports.session != ports.session) & (ports.session >= 0)
        came = plugged & (swapped | (ports.plugged == 0))
        copyto(ports.plugged, plugged, where=heard)
        copyto(ports.session, reports.session, where=numbered & heard)
        if count_nonzero(came):
            ports.visit[came] += 1
            for field in (ports.parked_h, ports.stated, ports.delivered_kwh, ports.unused_s):
                field[came] = 0
            ports.locked_s[came] = 0
            ports.stay_h[came], ports.requested_kwh[came] = UNSTATED_STAY_H, UNSTATED_KWH
            ports.usable_a[came] = self._grid.most_a[came]
            ports.kw_per_a[came] = self.kw_per_a[came]

    def _hear_drivers(self, ports: Ports, reports: Reports, time: float) -> None:
        timed, sized = np.isfinite(reports.departure_time), np.isfinite(reports.requested_kwh)
        copyto(ports.stay_h, (reports.departure_time - time) / 3600 + ports.parked_h, where=timed)
        copyto(ports.requested_kwh, reports.requested_kwh, where=sized)
        copyto(ports.stated, 1, where=timed & sized)

    def _reserve(self, ports: Ports, reports: Reports, heard: Mask) -> None:
        """Any charger may reboot at any moment, so none counts at less than its fallback."""
        ports.fault.fill(0)
        ports.reserved_a[:] = self.fallback_a
        mismatched = abs(reports.fallback_a - self.fallback_a) > 0.1
        stuck = reports.stuck_a > 0
        if count_nonzero(mismatched | stuck | ~heard):
            ports.fault[mismatched] = Fault.WRONG_FALLBACK
            ports.fault[stuck] = Fault.DISOBEYS
            ports.fault[~heard] = Fault.STALE
            most_a = np.fmin(np.fmax(reports.fallback_a, reports.stuck_a), 10 * self._grid.most_a)
            copyto(ports.reserved_a, np.fmax(self.fallback_a, most_a), where=mismatched | stuck)
