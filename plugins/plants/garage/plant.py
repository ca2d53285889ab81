"""The garage: a pilot current for each charger, under a tree of limits."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from steadyhand.plugins.plants.garage.account import GarageAccount
from steadyhand.plugins.plants.garage.estimator import Estimator, is_blind
from steadyhand.plugins.plants.garage.fields import Fault
from steadyhand.plugins.plants.garage.interlock import GarageInterlock
from steadyhand.plugins.plants.garage.limits import Limit, limits_of
from steadyhand.plugins.plants.garage.miswiring import Measured, miswired
from steadyhand.plugins.plants.garage.room import Grid, Order, Room
from steadyhand.plugins.plants.garage.settings import GarageSettings
from steadyhand.plugins.plants.garage.supply import Outlook, Supply, mean_price
from steadyhand.plugins.plants.garage.tally import GarageTally
from steadyhand.plugins.plants.garage.view import GarageView
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import (
    Context,
    Interlock,
    Limited,
    Plant,
    Policy,
    Tally,
    Transition,
)
from steadyhand.runtime.cues import Alike, Cues
from steadyhand.runtime.policies import suited
from steadyhand.runtime.problems import Problems, counted
from steadyhand.runtime.spaces import (
    Action,
    ActionSpace,
    Field,
    Input,
    Observation,
    Readings,
    Vector,
)

_TURN_S = 1800
_LONGEST_STAY_S = 14 * 86400
_MOST_KWH = 2000
_PRICE_LASTS_S = 2 * 3600  # an hourly feed may miss one message
_METER_LOST = "unreachable or frozen, so its circuit's chargers get their fallback. Check its link."
_WITHOUT = {
    "price": "advice is set aside and cost is counted at the nearest price",
    "co2": "the nearest rate stands",
    "solar": "it counts as nothing",
    "other_load": "it counts as nothing",
}
_ALARMS: dict[int, str] = {
    Fault.STALE: "unreachable, so it is counted at the most that it may draw. Check its link.",
    Fault.DISOBEYS: "does not follow its pilot, so the others make room. Check charger and car.",
    Fault.WRONG_FALLBACK: "its fallback is not the site's fallback_a, so the larger is counted. "
    "Make them agree.",
}


class Garage(Plant):
    Settings = GarageSettings
    cues = Cues(
        (
            *("wanting", "parked_h", "stated", "stay_h", "requested_kwh", "delivered_kwh"),
            *("kw_per_a", "ceiling_a", "price"),
        ),
        Alike(in_play="wanting", cost_by="last_kwh"),
    )
    reloadable = ("price", "price_range", "export_price", "solar", "other_load", "co2")

    def __init__(self, context: Context, settings: GarageSettings) -> None:
        self.context = context
        self.settings = settings
        self.chargers = tuple(settings.chargers)
        self.limits = limits_of(settings)
        self.grid = Grid([charger.pilots_a for charger in settings.chargers.values()], self.limits)
        self._supply = Supply(context, settings)
        self.price_bounds = self._supply.bounds()
        self.estimator = Estimator(context, settings, self.grid, self._supply)
        self.readings, self.observation = self.estimator.readings, self.estimator.layout
        pilot = Field("pilot_a", "A", "The most current that each car may draw.", self.chargers)
        self.action = ActionSpace(pilot, np.zeros(len(self.chargers)), self.grid.most_a)
        self._fallback_a = self.estimator.fallback_a
        self._fallback_a.setflags(write=False)
        self._refuse_overloading_fallbacks()

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        return self.estimator.estimate(previous, readings, applied)

    def project(self, observation: Observation, action: Action) -> Limited:
        """Round down, throttle before pausing, and offer what is left to cars that seem full."""
        reason = None
        finite = np.isfinite(action)
        if np.count_nonzero(finite) < finite.size:
            action, reason = np.where(finite, action, 0.0), "the action is not finite"
        floor_a, ceiling_a = observation["floor_a"], observation["ceiling_a"]
        if (
            action is self._fallback_a
        ):  # the safe action waits for no minimum time, and adds nothing
            return Limited(np.minimum(action, self.project(observation, action.copy()).action))
        pilots = self.grid.round_down(np.minimum(np.maximum(action, floor_a), ceiling_a))
        if np.count_nonzero(observation["locked_s"]):
            overruled = (action >= self.grid.least_a) != (pilots > 0)
            if np.count_nonzero(overruled * observation["locked_s"] * observation["wanting"]):
                reason = reason or "a minimum on or off time"
        room = self.room(observation)
        if not room.fits(pilots):
            queue = self.queue(observation)
            charging_first = queue[(observation["pilot_a"][queue] == 0).argsort(kind="stable")]
            pilots, reason = room.share(floor_a, pilots, charging_first), "a circuit's limit"
        return Limited(self._offer_spare(observation, room, pilots), reason)

    def safe(self, observation: Observation | None) -> Action:
        return self._fallback_a

    def room(self, observation: Observation) -> Room:
        return Room(self.grid, observation["reserved_a"], observation["headroom"])

    def queue(self, observation: Observation) -> Order:
        """Return the chargers in the order of their turn, which moves on every half hour."""
        turn = int(observation.tick * self.context.period_s // _TURN_S)
        return _queue(len(self.chargers), turn)

    def price_at(self, time: float) -> float:
        """Return a tariff's price. A series is known only as it is published, through `outlook`."""
        if not (tariff := self._supply.prices.tariff):
            raise ValueError("the price is a series: ask outlook() what is known of it")
        return tariff.at(time, self.context.timezone)

    def outlook(self, observation: Observation, starts: Vector, hours: Vector) -> Outlook:
        """Return what can be expected, at this observation, of spans that begin at Unix times."""
        return self._supply.outlook(observation.time, starts, hours)

    def bars_advice(self, observation: Observation) -> str | None:
        if lapse := self._supply.lapses(observation.time).get("price"):
            return f"the prices have {lapse}"
        return None

    def inputs(self) -> Sequence[Input]:
        """A driver's word holds for that car, and a price until its source falls silent."""
        car = ("plugged", "session")
        return (
            Input("departure_time", "Leaves at", 0, _LONGEST_STAY_S, from_now=True, while_same=car),
            Input("requested_kwh", "Energy wanted", 0, _MOST_KWH, while_same=car),
            Input("price", "Price", *self._supply.price_range, lasts_s=_PRICE_LASTS_S),
        )

    def cost(self, transition: Transition) -> float:
        """Return the step's bill, less the penalty that its energy has averted."""
        before, energy_kwh = transition.before, float(transition.after["last_kwh"].sum())
        hours = (transition.after.tick - before.tick) * self.context.period_s / 3600
        price = mean_price(before, energy_kwh, hours)
        return energy_kwh * (price - self.settings.unmet_penalty_per_kwh)

    def tally(self) -> Tally:
        tick_h, co2_price = self.context.period_s / 3600, self.settings.co2_price_per_kg
        return GarageTally(self.limits, self.estimator.meters, tick_h, co2_price)

    def view(self) -> GarageView:
        return GarageView(self.chargers, self.limits, bool(self.settings.meters))

    def interlock(self, *, instant: bool) -> Interlock:
        settle_s = 0.0 if instant else self.settings.settle
        return GarageInterlock(
            self.grid, self._fallback_a, self._alone_a(self._fallback_a), settle_s
        )

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        faults = observation["fault"]
        alarms = {self.chargers[i]: _ALARMS.get(faults[i], "") for i in faults.nonzero()[0]}
        if meters := self.estimator.meters:
            lost = meters.lines(observation.vector).meter_stale[:, 0].nonzero()[0]
            alarms |= {meters.names[index]: _METER_LOST for index in lost}
        for name, lapse in self._supply.lapses(observation.time).items():
            alarms[name] = f"its series has {lapse}, so {_WITHOUT[name]}. Add rows for this time."
        return {name: message for name, message in alarms.items() if message}

    def miswired(self, measured: Measured) -> Mapping[str, str]:
        return miswired(self.settings, measured)

    def terms(self) -> Terms:
        """The stake is the worth of two hours at full power, or of 3 kWh a charger if less."""
        settings = self.settings
        supplies = [name for name, circuit in settings.circuits.items() if not circuit.parent]
        site_kw = min(
            sum(sum(settings.rated_a(name)) for name in supplies)
            * settings.line_to_neutral_v
            / 1000,
            float(self.action.high @ self.estimator.kw_per_a),
            settings.cap_kw or math.inf,
        )
        worth = settings.unmet_penalty_per_kwh - self.price_bounds[0]
        stake_kwh = min(2 * site_kw, 3 * len(self.chargers))
        return Terms(
            allowance=0.02,
            stake=self.settings.unmet_penalty_per_kwh * stake_kwh,
            probation_memory_s=3 * 86400,
            spendable=0.9,
            least_held_back=0.1 * settings.unmet_penalty_per_kwh * stake_kwh,
            worst_loss_per_s=max(worth, 0.0) * site_kw / 3600,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return GarageAccount(self, make_controller(), terms)

    def describe(self) -> Sequence[str]:
        circuits = counted(len(self.settings.circuits), "circuit")
        lines = [
            f"{counted(len(self.chargers), 'charger')} on {circuits}. No limit is passed while "
            "cars follow their pilots, even if chargers reboot or fall silent."
        ]
        alone_a, best_a = self._alone_a(self._fallback_a), self._alone_a(self.action.low)
        if alone_a[worst := int((alone_a - best_a).argmin())] < best_a[worst]:
            lines.append(
                "Every charger counts at its fallback at least, so a lone car at "
                f"{self.chargers[worst]} gets {alone_a[worst]:g} A. With fallback_a = 0, here and "
                f"in the chargers, it would get {best_a[worst]:g} A."
            )
        if self.settings.meters:
            lines.append(
                "Other load takes from the headroom. When it rises, a limit can be passed until "
                "the next tick has seen it and the cars have followed."
            )
        if not (tariff := self._supply.prices.tariff):
            lines.append(self._supply.prices.coverage())
        elif tariff.has_demand_charge:
            lines.append("The tariff's demand charge is not counted as cost. Bound it with cap_kw.")
        return lines

    def _offer_spare(self, observation: Observation, room: Room, pilots: Action) -> Action:
        """A car on a timer looks full, and can only show otherwise if it is offered a pilot."""
        idle = observation["plugged"] - observation["wanting"]
        if not np.count_nonzero(idle):
            return pilots
        if np.count_nonzero(observation["fault"]):
            idle = idle * ~is_blind(observation["fault"])
        offered = np.maximum(pilots, idle * self.grid.least_a)
        return room.serve(pilots, offered, self.queue(observation))

    def _alone_a(self, others_a: Vector) -> Vector:
        """Return the pilot that each charger can have while all the others count at `others_a`."""
        free = 1 - self.grid.shares @ others_a
        extra_a = (free[:, None].clip(0) + 1e-9) / self.grid.shares.clip(1e-30)
        return self.grid.round_down(np.minimum(others_a + extra_a.min(axis=0), self.grid.most_a))

    def _refuse_overloading_fallbacks(self) -> None:
        problems = Problems()
        overloaded: dict[str, tuple[float, Limit]] = {}
        for limit, load in zip(
            self.grid.row_limits, self.grid.shares @ self._fallback_a, strict=True
        ):
            if load > max(1 + 1e-9, overloaded.get(limit.place, (0.0, limit))[0]):
                overloaded[limit.place] = (load, limit)
        for place, (load, limit) in overloaded.items():
            problems.add(
                place,
                f"if its chargers all fall back, {limit.name} carries {load * limit.rating:.4g} "
                f"{limit.unit}, over its {limit.rating:.4g} {limit.unit}. Lower their fallback_a, "
                "here and in the chargers; 0 is always safe.",
            )
        problems.raise_any()


@lru_cache(maxsize=256)
def _queue(chargers: int, turn: int) -> Order:
    """Neighbours tend to share a line, so the queue strides across them."""
    stride = next(n for n in count(5) if math.gcd(n, chargers) == 1)
    shift = next(n for n in count(7) if math.gcd(n, chargers) == 1)
    return stride * (np.arange(chargers) + shift * turn) % chargers


def as_garage(plant: Plant) -> Garage:
    return suited(plant, Garage, 'a garage, or that half of garage-battery under "each"')
