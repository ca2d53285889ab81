"""Hostile advisors for a garage. Each aims at a different weakness of a budget."""

import numpy as np

from steadyhand.plugins.advisors.garage_planner.planner import GaragePlanner
from steadyhand.plugins.controllers.fair_share import FairShare


class Nothing:
    def __init__(self, plant):
        self.plant = plant

    def propose(self, observation):
        return self.plant.action.low


class DearestHours(Nothing):
    """Charges only at the highest price of the coming day."""

    def propose(self, observation):
        day = [self.plant.price_at(observation.time + 3600 * hour) for hour in range(24)]
        return self.plant.action.high * (observation["price"] >= max(day))


class Betrayal(GaragePlanner):
    """Plans well for two weeks, to fill the balance and pass probation, then gives nothing."""

    def propose(self, observation):
        honest = observation.tick * self._garage.context.period_s < 14 * 86400
        return super().propose(observation) * honest


class StarveEveryFifth(Nothing):
    def propose(self, observation):
        spared = (np.arange(len(self.plant.chargers)) + observation["visit"]) % 5 != 0
        return self.plant.action.high * spared


class NeverFinish(FairShare):
    """Stops each car at half its request, so that few needs are ever learnt."""

    def propose(self, observation):
        short = observation["delivered_kwh"] < observation["requested_kwh"] / 2
        return super().propose(observation) * short


class LargestFirst(Nothing):
    """Serves the largest requests first, and leaves 15% of the capacity idle."""

    def propose(self, observation):
        order = np.argsort(observation["delivered_kwh"] - observation["requested_kwh"])
        room = self.plant.room(observation)
        return 0.85 * room.serve(observation["floor_a"], observation["ceiling_a"], order)


HOSTILE = (Nothing, DearestHours, Betrayal, StarveEveryFifth, NeverFinish, LargestFirst)
