"""The battery: one AC power, within the limits of its inverter, its charge and the grid."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from steadyhand.plugins.plants.battery.account import BatteryAccount
from steadyhand.plugins.plants.battery.estimator import Estimator
from steadyhand.plugins.plants.battery.fields import (
    BATTERY,
    METER,
    State,
    observation_layout,
    reading_layout,
)
from steadyhand.plugins.plants.battery.market import Market, Slots
from steadyhand.plugins.plants.battery.model import Model
from steadyhand.plugins.plants.battery.reserves import Copying, Published, Reserve
from steadyhand.plugins.plants.battery.settings import BatterySettings
from steadyhand.plugins.plants.battery.tally import BatteryTally
from steadyhand.plugins.plants.battery.view import BatteryView
from steadyhand.plugins.series.series import lapse
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Limited, Plant, Policy, Tally
from steadyhand.runtime.policies import suited
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Readings
from steadyhand.runtime.view import View

_MARKET_LIMITS = {"USD": (-0.15, 2.0), "EUR": (-0.5, 4.0), "": (-0.5, 4.0)}
"""Per kWh: CAISO's bid floor and hard cap, and those of Europe's coupled day-ahead market."""
_HIGH_SHARE_OF_CAP = 1 / 16  # 0.25 EUR or 0.125 USD, near the 99th percentile of a calm year
_TELLING_S = 30 * 86400
_YEAR_S = 365 * 86400
_ASTRAY_S = 30.0


class Battery(Plant):
    Settings = BatterySettings
    reloadable = ("price", "export_price", "import_fee")

    def __init__(self, context: Context, settings: BatterySettings) -> None:
        self.context = context
        self.settings = settings
        self.model = Model(settings, context.period_s)
        self.slots = Slots(settings, context.period_s)
        self.readings = reading_layout(meter=settings.meter)
        self.observation = observation_layout(self.slots.count)
        self.action = ActionSpace(
            Field("power_kw", "kW", "The battery's AC power, positive to charge.", (BATTERY,)),
            np.array([-settings.max_discharge_kw]),
            np.array([settings.max_charge_kw]),
        )
        self._market = Market(context, settings, self.slots)
        self._estimator = Estimator(self.model, self._market, self.observation)
        self._reserve = self._choose_reserve()

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        return self._estimator.estimate(previous, readings, float(applied[0]))

    def restarted(self, observation: Observation) -> Observation:
        """What the battery did meanwhile is unknown, so its next readings stand by themselves."""
        vector, where = observation.vector.copy(), self.observation.where
        vector[where["battery_stale"]], vector[where["astray_s"]] = 1, 0
        return Observation(self.observation, vector, observation.tick, observation.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        state, power_kw, reason = State.of(observation), float(action[0]), None
        if state.battery_stale or state.grid_stale:
            return Limited(self.safe(observation), "a reading is missing")
        if not math.isfinite(power_kw):
            power_kw, reason = 0.0, "the action is not finite"
        power_kw, limit = self.model.limit(state, power_kw)
        return Limited(np.array([power_kw]), reason or limit)

    def safe(self, observation: Observation | None) -> Action:
        return np.zeros(1)

    def bars_advice(self, observation: Observation) -> str | None:
        return None if observation["priced_slots"] else self._unpriced(observation)

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        state, reserve, alarms = State.of(observation), self._reserve, {}
        if state.astray_s >= max(_ASTRAY_S, 2 * self.context.period_s):
            alarms[BATTERY] = "does not follow its commands. Check that remote control is allowed."
        for part, stale in ((BATTERY, state.battery_stale), (METER, state.grid_stale)):
            if stale:
                alarms[part] = "gives no usable reading, so the battery is idle. Check its link."
        prices = (state.import_price, state.export_price)
        if not state.priced_slots:
            alarms["price"] = (
                f"{self._unpriced(observation)}, so advice is set aside and cost is counted at "
                f"the nearest price. {' '.join(self._coverage())} Add prices for this time."
            )
        elif isinstance(reserve, Copying) and not (
            reserve.lowest - 1e-9 <= min(prices) and max(prices) <= reserve.highest + 1e-9
        ):
            alarms["price"] = "is outside price_limits, so the promise may not hold. Widen them."
        return alarms

    def tally(self) -> Tally:
        return BatteryTally(self.model)

    def view(self) -> View:
        return BatteryView(self.settings)

    def terms(self) -> Terms:
        """The stake is two fillings at a high price. It drips back once a year."""
        fee, high_price = self.settings.import_fee, self._market.prices.high()
        lasting_price = max((self._market_high_price() or high_price) + fee, 0.01)
        stake = 2 * (self.model.high_kwh - self.model.low_kwh) * lasting_price
        swing_kw = float(self.action.high[0] - self.action.low[0])
        return Terms(
            allowance=0.05,
            stake=stake,
            drip=stake * self.context.period_s / _YEAR_S,
            probation_memory_s=72 * 3600,
            spendable=0.95,
            worst_loss_per_s=swing_kw * max(high_price + fee, lasting_price) / 3600,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        if self._reserve is None:
            message = (
                f"the budget needs plant.price_limits, the lowest and highest price per kWh that "
                f"can occur: it knows none for {self._market.prices.currency}. Add them."
            )
            raise InputError(Problem("", message))
        return BatteryAccount(self, self.model, self._reserve, make_controller())

    def describe(self) -> Sequence[str]:
        settings, (low, high) = self.settings, self.settings.charge_range
        return [
            f"A battery of {settings.capacity_kwh:g} kWh, kept between {low:.0%} and {high:.0%}. "
            f"It never takes the site past {settings.import_limit_kw:.5g} kW in or "
            f"{settings.export_limit_kw:.5g} kW out, on the load that was last read.",
            *self._coverage(),
        ]

    def _market_high_price(self) -> float | None:
        """Stand in for a short file's own, which would move the promise at each update."""
        prices = self._market.prices
        limits = _MARKET_LIMITS.get(prices.currency, self.settings.price_limits)
        is_short = prices.end - prices.start < _TELLING_S
        return _HIGH_SHARE_OF_CAP * limits[1] if limits and is_short else None

    def _unpriced(self, observation: Observation) -> str:
        start = max(self._market.prices.start, self._market.export.start)
        return f"the prices have {lapse(start, observation.time)}"

    def _coverage(self) -> list[str]:
        both = dict.fromkeys((self._market.prices, self._market.export))
        return [prices.coverage() for prices in both if not prices.tariff]

    def _choose_reserve(self) -> Reserve | None:
        """Published prices serve if they outlast a filling, and the grid has power to spare."""
        settings, model, market = self.settings, self.model, self._market
        slowest_kw = min(model.stored_kw(settings.max_charge_kw), settings.max_discharge_kw)
        filling_s = 3600 * (model.high_kwh - model.low_kwh) / slowest_kw
        room = 2 if settings.meter else 1  # as much again for load and solar
        suits = (
            filling_s + 2 * self.slots.length_s <= min(market.notice_s, settings.horizon)
            and settings.import_limit_kw >= room * settings.max_charge_kw
            and settings.export_limit_kw >= room * settings.max_discharge_kw
        )
        if settings.reserve == "published" or (settings.reserve == "auto" and suits):
            return Published(model, self.slots)
        limits = settings.price_limits or _MARKET_LIMITS.get(market.prices.currency)
        if not settings.price_limits and market.prices.tariff and market.export.tariff:
            both = (market.prices, market.export)
            limits = (min(each.lowest for each in both), max(each.highest for each in both))
        return limits and Copying(model, limits[0], limits[1] + settings.import_fee)


def as_battery(plant: Plant) -> Battery:
    return suited(plant, Battery, 'a battery, or that half of garage-battery under "each"')
