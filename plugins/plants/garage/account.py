"""The garage's side of the budget.

Unmet need is never known, but the penalty π on the whole need is the same for every policy. So
energy is booked when it is delivered, at p − π a kWh, and the allowance is a share of the
shadow's bill. With e and ē a car's energy, real and in the shadow:

    Φ = (π − p_min)·Σ (e − ē)⁺        κ = the shadow's pilots, topped up for cars that are behind

Φ also covers what a minimum on or off time keeps κ from doing.

The shadow only learns a car's need when the real car stops, so the bound is measured, not proved,
and a tenth of the stake is held back.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from steadyhand.plugins.plants.garage.imagined import power_kw
from steadyhand.plugins.plants.garage.shadow import Shadow
from steadyhand.plugins.plants.garage.supply import mean_price
from steadyhand.plugins.plants.garage.trial import GarageTrial
from steadyhand.runtime.accounts import Account, Exposure, Statement, Terms, Trial
from steadyhand.runtime.contracts import Policy
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import State

if TYPE_CHECKING:
    from steadyhand.plugins.plants.garage.plant import Garage

# A car may be this far behind the shadow: little near its stated departure, more before.
_BEHIND_LEAST_KWH, _BEHIND_KWH_PER_H, _BEHIND_MOST_KWH = 2.0, 3.0, 10.0
_LEAVES_EARLY_H = 1.0


class GarageAccount(Account):
    def __init__(self, garage: "Garage", controller: Policy, terms: Terms) -> None:
        self._garage = garage
        self._controller = controller
        self._penalty = garage.settings.unmet_penalty_per_kwh
        self._tick_h = garage.context.period_s / 3600
        self._lowest_price, highest_price = garage.price_bounds
        if self._penalty < (least := (1 + terms.allowance) * highest_price):
            raise InputError(
                Problem(
                    "",
                    f"the budget needs plant.unmet_penalty_per_kwh to be at least {least:.4g}, the "
                    "highest price plus the allowance; below that, withholding energy would count "
                    "as a saving. Raise it.",
                )
            )

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        if applied is None:
            self._shadow = Shadow(self._garage, self._controller, observation)
            statement = Statement([])
        else:
            statement = self._shadow.catch_up(observation)
            self._closing = (self._shadow.cars.snapshot(), self._shadow.need_kwh)
            self._shadow.decide(observation)
        self._look_ahead(observation)
        return statement

    def resume(self, observation: Observation) -> bool:
        self._shadow.resume(observation)
        self._look_ahead(observation)
        return True

    def save(self) -> State:
        return self._shadow.save() if hasattr(self, "_shadow") else None

    def restore(self, state: State) -> None:
        if state:
            self._shadow = Shadow(self._garage, self._controller, state["now"][0])
            self._shadow.restore(state)

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        step_kwh = power_kw(observation, action) * self._tick_h
        ahead_kwh = float(np.maximum(step_kwh - self._behind_kwh, 0).sum())
        ahead_kwh += self._committed_kwh(observation, action)
        real_kwh, shadow_kwh = float(step_kwh.sum()), float(self._coming_kwh.sum())
        price = mean_price(observation, shadow_kwh, self._tick_h)
        dearer = mean_price(observation, real_kwh, self._tick_h) - price
        return Exposure(
            excess=(self._penalty - price) * (shadow_kwh - real_kwh) + dearer * real_kwh,
            reserve=(self._penalty - self._lowest_price) * ahead_kwh,
            basis=price * shadow_kwh,
        )

    def recovery(self, observation: Observation) -> Action:
        garage = self._garage
        copied = self._copy_shadow(observation)
        level_a = np.minimum(self._current_to_close(observation, 0.0), observation["ceiling_a"])
        topped_up = garage.room(observation).share(
            copied, garage.grid.round_down(level_a), garage.queue(observation)
        )
        return garage.project(observation, topped_up).action

    def guard(self, observation: Observation, action: Action) -> Action:
        """Give a car that is too far behind the shadow a floor, at most the shadow's own pilot."""
        garage = self._garage
        left_h = np.maximum(observation["stay_h"] - observation["parked_h"] - _LEAVES_EARLY_H, 0)
        allowed_kwh = np.minimum(_BEHIND_LEAST_KWH + _BEHIND_KWH_PER_H * left_h, _BEHIND_MOST_KWH)
        floor_a = garage.grid.round_up(self._current_to_close(observation, allowed_kwh))
        if not np.count_nonzero(floor_a * observation["wanting"] > action):
            return action
        floor_a = np.maximum(
            np.minimum(floor_a, self._copy_shadow(observation)), observation["floor_a"]
        )
        if not np.count_nonzero(floor_a > action):
            return action
        wanted = np.minimum(action, observation["ceiling_a"])
        pilots = garage.room(observation).share(floor_a, wanted, garage.queue(observation))
        return garage.project(observation, pilots).action

    def trial(self, observation: Observation) -> Trial:
        return GarageTrial(
            self._garage,
            observation,
            self._shadow.cars,
            lambda: (*self._closing, self._shadow.need_kwh),
        )

    def describe(self) -> Sequence[str]:
        return [
            f"Cost is the bill, plus {self._penalty:g} for each kWh that a car wanted and did not "
            "get, booked as energy is delivered. The allowance is a share of the bill.",
            "The bound is measured, with fair-share as the controller, and not proved. Time with "
            "unreachable chargers, in safe mode or stopped is outside it.",
        ]

    def _look_ahead(self, observation: Observation) -> None:
        cars = self._shadow.cars
        self._coming_kwh = cars.coming_kwh(self._shadow.need_kwh, 1)
        behind_kwh = cars.energy_kwh + self._coming_kwh - observation["delivered_kwh"]
        self._behind_kwh = behind_kwh * observation["plugged"]
        """How far each real car would trail the shadow after a tick of nothing."""

    def _committed_kwh(self, observation: Observation, action: Action) -> float:
        """Return how far minimum on and off times can still hold cars from following the shadow."""
        garage, settings = self._garage, self._garage.settings
        if max(settings.min_on, settings.min_off) <= garage.context.period_s:
            return 0.0
        on = action > 0
        fresh_s = np.where(on, settings.min_on, settings.min_off)
        locked_s = np.where(on != (observation["pilot_a"] > 0), fresh_s, observation["locked_s"])
        beyond_h = np.maximum(locked_s / 3600 - self._tick_h, 0) * observation["wanting"]
        shadow_kw = self._shadow.cars.kw
        forced_kw = np.maximum(power_kw(observation, garage.grid.least_a) - shadow_kw, 0)
        return float(np.where(on, forced_kw, shadow_kw) @ beyond_h)

    def _copy_shadow(self, observation: Observation) -> Action:
        pilots = self._shadow.cars.pilots * self._shadow.cars.observation["wanting"]
        pilots = self._garage.project(observation, pilots).action
        unoffered: Action = np.minimum(pilots, observation["ceiling_a"])
        return unoffered

    def _current_to_close(self, observation: Observation, allowed_kwh: object) -> Action:
        """Return the current that would bring each car within `allowed_kwh` of the shadow."""
        short_kwh = np.maximum(self._behind_kwh - allowed_kwh, 0)
        current_a: Action = short_kwh / (observation["kw_per_a"] * self._tick_h)
        return current_a
