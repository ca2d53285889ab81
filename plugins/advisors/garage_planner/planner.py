"""The `garage-planner` advisor. It guarantees nothing: that is the combiner's job.

A kWh for car i in block k is worth S_ik·(π − p_k)·(1 − 0.03·hours ahead), where S_ik is the chance
that the car is still there. The discount stands in for cars that have yet to come.
"""

from datetime import datetime

import numpy as np
from pydantic import Field

from steadyhand.plugins.advisors.garage_planner.habits import Habits
from steadyhand.plugins.advisors.garage_planner.programme import Programme
from steadyhand.plugins.plants.garage.estimator import UNSTATED_KWH, UNSTATED_STAY_H
from steadyhand.plugins.plants.garage.fields import Ports
from steadyhand.plugins.plants.garage.plant import as_garage
from steadyhand.plugins.plants.garage.records import Charge, RecordsFile
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.settings import NonNegative, Section
from steadyhand.runtime.spaces import Action, Observation, Vector
from steadyhand.runtime.state import from_bytes, to_bytes

_HOURS = 12
_QUARTER_S = 900
_KEEP_CHARGING = 1.05  # so that near ties do not pause a car
_FAVOUR_NEGLECTED = 0.25  # more worth for a car that is likely under half charged


class GaragePlanner(Policy):
    class Settings(Section):
        history: RecordsFile | None = Field(
            None,
            description="Past charges to learn from. Those that end after the start are unused.",
        )
        discount_per_h: NonNegative = Field(
            0.03, le=0.08, description="How much less a kWh is worth for each hour that it waits."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._garage = plant = as_garage(plant)
        self._discount_per_h = settings.discount_per_h
        self._history = settings.history.charges(plant.context.timezone) if settings.history else []
        self._habits = Habits(len(plant.chargers))
        kw_per_a = None if plant.settings.solar is None else plant.estimator.kw_per_a
        self._programme = Programme(plant.grid, 2 + _HOURS, kw_per_a)
        self._met = np.full((4, len(plant.chargers)), np.nan)
        self._situation = b""
        self._pilots = plant.action.low

    def propose(self, observation: Observation) -> Action:
        """Plan each quarter hour, and whenever the cars or the room for them change."""
        ports = Ports.of(observation)
        self._meet_cars(observation, ports)
        quarter = [observation.time // _QUARTER_S, observation["price"]]
        facts = (quarter, self._met.ravel(), ports.ceiling_a, ports.floor_a, ports.reserved_a)
        situation = np.concatenate([*facts, observation["headroom"]]).tobytes()
        if situation != self._situation:
            self._pilots, self._situation = self.plan(observation), situation
        return self._pilots

    def plan(self, observation: Observation) -> Action:
        garage, ports = self._garage, Ports.of(observation)
        cars = (ports.ceiling_a * ports.wanting).nonzero()[0]
        if not cars.size:
            return garage.action.low
        starts_s, hours = _blocks(observation.time)
        ahead_h = (starts_s - observation.time) / 3600 + hours / 2
        outlook = garage.outlook(observation, starts_s, hours)
        margin = garage.settings.unmet_penalty_per_kwh - outlook.price
        patience = 1 - self._discount_per_h * ahead_h
        worth = np.zeros((ports.wanting.size, hours.size))
        worth[cars] = self._habits.survival(cars, ports.parked_h[cars], ahead_h)
        spare = None
        if garage.settings.solar is not None:
            spare_worth = outlook.spare_discount * patience * worth[cars].mean(axis=0)
            spare = (spare_worth, outlook.spare_kw * hours)
        neglected = self._habits.under_half(cars, ports.parked_h[cars], ports.delivered_kwh[cars])
        worth[cars] *= 1 + _FAVOUR_NEGLECTED * neglected[:, None]
        worth *= np.outer(ports.kw_per_a, margin * patience)
        worth[ports.pilot_a > 0, 0] *= _KEEP_CHARGING

        ceiling_a, wanted_ah = np.zeros_like(ports.ceiling_a), np.zeros_like(ports.ceiling_a)
        ceiling_a[cars] = ports.ceiling_a[cars]
        wanted_ah[cars] = (
            self._habits.wanted_kwh(cars, ports.delivered_kwh[cars]) / ports.kw_per_a[cars]
        )
        free = observation["headroom"] - garage.grid.shares @ (ports.reserved_a * (ceiling_a == 0))
        plan_ah = self._programme.solve(worth, ceiling_a, wanted_ah, free.clip(0), hours, spare)
        return self._round(observation, plan_ah[:, 0].clip(0) / hours[0], worth[:, 0])

    def observe(self, transition: Transition) -> None:
        """Learn from each car that has left."""
        before, after = transition.before, transition.after
        left = before["plugged"] * ((after["plugged"] == 0) | (after["visit"] != before["visit"]))
        for port in left.nonzero()[0]:
            ports = Ports.of(before)
            stay_h = ports.parked_h[port] + (after.time - before.time) / 3600
            need_kwh = ports.delivered_kwh[port] + after["last_kwh"][port]
            if ports.wanting[port]:  # it left hungry, so its need is only known to be larger
                need_kwh = max(need_kwh, ports.requested_kwh[port])
            self._habits.learn(np.array([*self._traits(before, ports, port), stay_h, need_kwh]))

    def save(self) -> bytes:
        under_way = [self._met, self._habits.neighbours, self._situation, self._pilots]
        return to_bytes([self._habits.rows, self._programme.save(), under_way])

    def restore(self, data: bytes) -> None:
        """Past charges outlive a change of chargers, which ends only the plan under way."""
        self._habits.rows, programme, under_way = from_bytes(data)
        self._programme.restore(programme)
        if self._habits.rows.size:
            self._history = []
        if under_way[0].shape == self._met.shape:
            self._met, self._habits.neighbours[:], self._situation, self._pilots = under_way

    def _meet_cars(self, observation: Observation, ports: Ports) -> None:
        if self._history:
            past = [self._row(c) for c in self._history if c.departure <= observation.time]
            self._habits.learn(np.array(past))
            self._history = []
        # A driver who revises the statement is met again.
        met = np.array([ports.visit, ports.stated, ports.stay_h.round(1), ports.requested_kwh])
        for port in (met != self._met).any(axis=0).nonzero()[0]:
            self._habits.meet(port, *self._traits(observation, ports, port))
        self._met = met

    def _traits(
        self, now: Observation, ports: Ports, port: int
    ) -> tuple[float, float, float, float]:
        hour = self._hour(now.time - 3600 * ports.parked_h[port])
        return ports.stated[port], hour, ports.stay_h[port], ports.requested_kwh[port]

    def _row(self, charge: Charge) -> list[float]:
        stated, stay_h, requested_kwh = 0.0, UNSTATED_STAY_H, UNSTATED_KWH
        if charge.stated_departure is not None and charge.requested_kwh is not None:
            stay_h = (charge.stated_departure - charge.arrival) / 3600
            stated, requested_kwh = 1.0, charge.requested_kwh
        stayed_h = (charge.departure - charge.arrival) / 3600
        return [
            stated,
            self._hour(charge.arrival),
            stay_h,
            requested_kwh,
            stayed_h,
            charge.delivered_kwh,
        ]

    def _hour(self, time: float) -> float:
        local = datetime.fromtimestamp(time, self._garage.context.timezone)
        return local.hour + local.minute / 60

    def _round(self, observation: Observation, planned_a: Vector, worth: Vector) -> Action:
        """Round down, then hand the remainder to the worthiest cars that were planned any."""
        garage, room = self._garage, self._garage.room(observation)
        floor_a, order = observation["floor_a"], (-worth).argsort(kind="stable")
        pilots = room.serve(floor_a, garage.grid.round_down(planned_a), order)
        rounded_up = np.minimum(garage.grid.round_up(planned_a), observation["ceiling_a"])
        return room.serve(pilots, rounded_up, order)


def _blocks(time: float) -> tuple[Vector, Vector]:
    """Return the start and the hours of each block: this quarter, this hour, then whole hours.

    Whole hours keep their place in a ring, so that the last solution stays a good start.
    """
    hour, quarter_end = time // 3600, (time // _QUARTER_S + 1) * _QUARTER_S
    ring = hour + 1 + (np.arange(_HOURS) - hour - 1) % _HOURS
    starts_s = np.array([time, quarter_end, *(3600 * ring)])
    ends_s = np.array([quarter_end, 3600 * (hour + 1), *(3600 * (ring + 1))])
    return starts_s, (ends_s - starts_s) / 3600
