"""Works out the load that is not the chargers', and takes it from the headroom.

A meter that includes the chargers is never read at the same instant as they are, so subtracting
them naively makes the loop swing. Instead, the least and the most that they drew in the last few
seconds bracket the other load, and the estimate moves only as far as it must to stay inside.
It rises at once, but falls only when the slowest charger has had time to report a drop of its own.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.garage.fields import Reports, fields_of
from steadyhand.plugins.plants.garage.limits import line_currents, upstream
from steadyhand.plugins.plants.garage.room import Grid
from steadyhand.plugins.plants.garage.settings import GarageSettings
from steadyhand.runtime.spaces import Field, Readings, Vector

_SKEW_S = 3.0  # how far apart a meter and a charger may sample, beyond the ages that they report
_STEADY_A = 1.0
_FROZEN_AFTER_S = 90.0  # some meters refresh only once a minute
_STEP_A = 0.25  # estimates are rounded up to this, so that noise does not force a new plan


class Lines(NamedTuple):
    """The observation, one value for each line of each meter."""

    other_a: Annotated[Vector, "A", "The load that is not the chargers'."]
    meter_stale: Annotated[Vector, "", "1 while the meter is unreachable or frozen."]
    meter_a: Annotated[Vector, "A", "Its last value."]
    met_load_a: Annotated[Vector, "A", "The chargers' load when that value was new."]
    unmoved_s: Annotated[Vector, "s", "How long that value has ignored a change in their load."]
    least_load_a: Annotated[Vector, "A", "Their least load in this window."]
    most_load_a: Annotated[Vector, "A", "Their highest."]
    prior_least_a: Annotated[Vector, "A", "Their least load in the window before."]
    prior_most_a: Annotated[Vector, "A", "Their highest."]
    window_s: Annotated[Vector, "s", "The age of this window."]
    falling_s: Annotated[Vector, "s", "How long the other load has seemed to be less."]
    falling_a: Annotated[Vector, "A", "The most that it has seemed to be in that time."]


class Meters:
    def __init__(self, settings: GarageSettings, grid: Grid) -> None:
        self.names = tuple(settings.meters)
        meters, chargers = settings.meters.values(), settings.chargers.values()
        self._includes = np.array([[meter.includes_chargers] for meter in meters])
        self._rating_a = np.array([settings.rated_a(meter.circuit) for meter in meters])
        self._phasors = np.zeros((len(meters), 3, 3, len(chargers)), dtype=complex)
        """By meter, line, terminal and charger."""
        self.covers = np.zeros((len(meters), len(chargers)))
        """1 where a charger shares a limit with the load that a meter sees."""
        feeds = [dict(upstream(settings, meter.circuit)) for meter in meters]
        for port, charger in enumerate(chargers):
            path = dict(upstream(settings, charger.circuit))
            for index, meter in enumerate(meters):
                if meter.includes_chargers and meter.circuit in path:
                    self._phasors[index, :, :, port] = path[meter.circuit] @ line_currents(charger)
                self.covers[index, port] = not path.keys().isdisjoint(feeds[index])
        self._takes = np.array([limit.metered / limit.rating for limit in grid.row_limits])

    def reading_fields(self) -> list[Field]:
        return [
            *(
                Field(f"meter_l{n}_a", "A", f"A meter's current on L{n}.", self.names)
                for n in "123"
            ),
            Field("meter_age_s", "s", "Since the meter's currents were asked for.", self.names),
        ]

    def observation_fields(self) -> list[Field]:
        return fields_of(Lines, tuple(f"{name} L{n}" for name in self.names for n in "123"))

    def lines(self, vector: Vector) -> Lines:
        """Return views by meter and line into an observation, which ends with these fields."""
        shape = (len(Lines._fields), len(self.names), 3)
        return Lines(*vector[-np.prod(shape) :].reshape(shape))

    def currents_a(self, readings: Readings) -> Vector:
        currents_a: Vector = np.abs([readings[f"meter_l{n}_a"] for n in "123"]).T
        return currents_a

    def overloaded(self, currents_a: Vector, tolerance: float) -> Vector:
        over: Vector = currents_a > self._rating_a * (1 + tolerance)
        return over

    def update(
        self, lines: Lines, readings: Readings, reports: Reports, elapsed_s: float
    ) -> Vector:
        """Bring `lines` up to date, and return the share of each limit that other load takes."""
        meter_a = self.currents_a(readings)
        heard = np.isfinite(meter_a).all(axis=1, keepdims=True)
        # An unreachable charger counts as nothing here, so its draw is taken for other load.
        drawn_a = np.array([reports.current_l1_a, reports.current_l2_a, reports.current_l3_a])
        drawn_a = np.nan_to_num(drawn_a, posinf=0, neginf=0)
        load_a = np.abs(np.tensordot(self._phasors, drawn_a))
        # A current above the pilot may be old or frozen, so it is not counted on.
        sure_a = np.abs(np.tensordot(self._phasors, np.fmin(drawn_a, reports.pilot_a)))
        skew_s = _SKEW_S + np.nan_to_num(readings["meter_age_s"])[:, None]
        least_a, most_a = _bracket(
            lines, (sure_a, load_a), skew_s + np.nan_to_num(reports.age_s).mean(), elapsed_s
        )

        new = heard & (meter_a != lines.meter_a).any(axis=1, keepdims=True)
        np.copyto(lines.meter_a, meter_a, where=new)
        np.copyto(lines.met_load_a, load_a, where=new)
        # A value from before the chargers moved has been acted on once, and says nothing new.
        current = (abs(load_a - lines.met_load_a) <= _STEADY_A).all(axis=1, keepdims=True)
        lines.unmoved_s[:] = (
            (lines.unmoved_s + elapsed_s) * ~new * (~current | (lines.unmoved_s > 0))
        )
        other_a = lines.other_a.clip(meter_a - most_a, meter_a - least_a)
        other_a = np.where(
            self.overloaded(meter_a, 0), np.maximum(other_a, meter_a - load_a), other_a
        )
        rounded_a = np.ceil(other_a.clip(0, 1e6) / _STEP_A - 1e-3) * _STEP_A
        slowest_s = 2 * np.nan_to_num(reports.age_s).max() * self._includes
        _follow(lines, rounded_a, heard & current, slowest_s, elapsed_s)
        lines.meter_stale[:] = ~heard | (lines.unmoved_s > _FROZEN_AFTER_S)
        taken: Vector = self._takes @ lines.other_a.ravel()
        return taken


def _follow(
    lines: Lines, seen_a: Vector, valid: NDArray[np.bool_], wait_s: Vector, elapsed_s: float
) -> None:
    """Take a higher load at once, and a lower one once it has lasted `wait_s`."""
    lower = valid & (seen_a < lines.other_a)
    lines.falling_a[:] = np.where(
        lower, np.fmax(lines.falling_a * (lines.falling_s > 0), seen_a), 0
    )
    lines.falling_s[:] = (lines.falling_s + elapsed_s) * lower
    fallen = lower & (lines.falling_s >= wait_s)
    np.copyto(lines.other_a, seen_a, where=valid & ~lower)
    np.copyto(lines.other_a, lines.falling_a, where=fallen)
    lines.falling_s[fallen] = 0


def _bracket(
    lines: Lines, loads_a: tuple[Vector, Vector], span_s: Vector, elapsed_s: float
) -> tuple[Vector, Vector]:
    """Return the chargers' least and highest load over one to two `span_s`."""
    lines.window_s[:] += elapsed_s
    ended, afresh = lines.window_s >= span_s, (elapsed_s >= span_s) | (elapsed_s == 0)
    for now, prior, pick, load_a in (
        (lines.least_load_a, lines.prior_least_a, np.minimum, loads_a[0]),
        (lines.most_load_a, lines.prior_most_a, np.maximum, loads_a[1]),
    ):
        prior[:] = np.where(afresh, load_a, np.where(ended, now, prior))
        now[:] = np.where(afresh | ended, load_a, pick(now, load_a))
    lines.window_s[:] *= ~ended
    return (
        np.minimum(lines.least_load_a, lines.prior_least_a),
        np.maximum(lines.most_load_a, lines.prior_most_a),
    )
