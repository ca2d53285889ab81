"""The battery's side of the budget. The allowance is a share of what the shadow saves.

The real battery is booked at its measured power. Where that or its charge departs from the model,
the shadow is given the share min(1, |ū|/|u|) of the difference if both moved the same way. So the
advisor pays for losses that it alone caused, and copying the shadow never drains the balance.
"""

from collections.abc import Sequence

import numpy as np

from steadyhand.plugins.plants.battery.fields import State, with_state
from steadyhand.plugins.plants.battery.model import Model
from steadyhand.plugins.plants.battery.reserves import Reserve
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Trial
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.spaces import Action, Observation

_WORTH_MEMORY_H = 72


class BatteryAccount(Account):
    kept = ("_real", "shadow", "_shadow_kw", "_controller")
    _real: Observation
    shadow: Observation
    _shadow_kw: float

    def __init__(self, plant: Plant, model: Model, reserve: Reserve, controller: Policy) -> None:
        self.model = model
        self._plant = plant
        self._reserve = reserve
        self._controller = controller
        self.settled = (0.0, 0.0)
        """The shadow's modelled cost and change of energy in the tick before this one."""

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        entries = []
        if applied is None:
            self.shadow = observation
        else:
            entry, energy_kwh, power_kw = self._close_tick(observation, float(applied[0]))
            entries.append(entry)
            self._move_shadow(with_state(observation, energy_kwh, power_kw), gap=False)
        self._open_tick(observation)
        return Statement(entries)

    def resume(self, observation: Observation) -> bool:
        """The gap stays as it was, or narrows if the shadow would overflow."""
        gap_kwh = self.shadow["energy_kwh"] - self._real["energy_kwh"]
        energy_kwh = self.model.after(observation["energy_kwh"] + gap_kwh, 0.0)
        self._move_shadow(with_state(observation, energy_kwh, observation["battery_kw"]), gap=True)
        self._open_tick(observation)
        return True

    def recovery(self, observation: Observation) -> Action:
        gap_kwh = self._shadow_next_kwh - self._state.energy_kwh
        wish = np.array([self._reserve.recovery_kw(gap_kwh, self._shadow_kw)])
        return self._plant.project(observation, wish).action

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        model, state, power_kw = self.model, self._state, float(action[0])
        energy_kwh = model.after(state.energy_kwh, power_kw)
        return Exposure(
            excess=model.cost(state, power_kw) - self._shadow_cost,
            reserve=self._reserve.amount(observation, energy_kwh, self._shadow_next_kwh),
            basis=model.cost(state, 0.0) - self._shadow_cost,
        )

    def trial(self, observation: Observation) -> Trial:
        return BatteryTrial(self, observation)

    def describe(self) -> Sequence[str]:
        return [
            "Cost is the bill plus wear. The allowance is a share of what the controller saves "
            "against having no battery.",
            f"The bound is proved for a battery that behaves as modelled, while "
            f"{self._reserve.describe()}. With real losses it is measured, not proved.",
        ]

    def _move_shadow(self, shadow: Observation, *, gap: bool) -> None:
        before, self.shadow = self.shadow, shadow
        self._controller.observe(Transition(before, np.array([self._shadow_kw]), shadow, gap))

    def _open_tick(self, observation: Observation) -> None:
        proposal = self._controller.propose(self.shadow)
        self._real, self._state = observation, State.of(observation)
        self._shadow_kw = float(self._plant.project(self.shadow, proposal).action[0])
        self._shadow_cost = self.model.cost(self._state, self._shadow_kw)
        self._shadow_next_kwh = self.model.after(self.shadow["energy_kwh"], self._shadow_kw)

    def _close_tick(self, now: Observation, applied_kw: float) -> tuple[Entry, float, float]:
        """Return the last tick's entry, and the shadow's energy and power after it."""
        model, before, after = self.model, State.of(self._real), State.of(now)
        ticks, shadow_kw = now.tick - self._real.tick, self._shadow_kw
        measured_kw = applied_kw if after.battery_stale else after.battery_kw
        share = min(max(shadow_kw / applied_kw, 0.0), 1.0) if applied_kw else 1.0
        cost, modelled = model.cost(before, measured_kw), model.cost(before, shadow_kw)
        trusted_cost = ticks * (modelled + share * (cost - model.cost(before, applied_kw)))
        saving = ticks * model.cost(before, 0.0) - trusted_cost

        was_kwh = float(self.shadow["energy_kwh"])
        energy_kwh = model.after(was_kwh, shadow_kw, ticks)
        self.settled = (ticks * modelled, energy_kwh - was_kwh)
        energy_kwh += share * (after.energy_kwh - model.after(before.energy_kwh, applied_kw, ticks))
        return (
            Entry(ticks * cost, trusted_cost, saving, ticks),
            model.after(energy_kwh, 0.0),
            shadow_kw + share * (measured_kw - applied_kw),
        )


class BatteryTrial(Trial):
    """Stored energy counts at the recent mean price, so that saving it up is no loss."""

    kept = ("observation", "_worth")

    def __init__(self, account: BatteryAccount, observation: Observation) -> None:
        self._account = account
        self._worth = float(np.mean([observation["import_prices"], observation["export_prices"]]))
        self.observation = observation

    def settle(self, observation: Observation, action: Action) -> float:
        model, before = self._account.model, State.of(self.observation)
        ticks, power_kw = observation.tick - self.observation.tick, float(action[0])
        price = (before.import_price + before.export_price) / 2
        self._worth += min(1.0, ticks * model.tick_h / _WORTH_MEMORY_H) * (price - self._worth)
        energy_kwh = model.after(before.energy_kwh, power_kw, ticks)
        self.observation = with_state(observation, energy_kwh, power_kw)
        trusted_cost, trusted_kwh = self._account.settled
        stored_kwh = energy_kwh - before.energy_kwh - trusted_kwh
        return trusted_cost - ticks * model.cost(before, power_kw) + self._worth * stored_kwh
