"""Advisors that try to lose a battery's money."""

import numpy as np

from steadyhand.plugins.advisors.battery_planner.planner import BatteryPlanner


class Hostile:
    """Buys when the price is above its recent mean, and sells when it is below, at full power."""

    def __init__(self, plant):
        self.plant, self.mean = plant, None

    def propose(self, observation):
        price = observation["import_price"]
        self.mean = price if self.mean is None else self.mean + (price - self.mean) / 24
        return self.plant.action.high if price > self.mean else self.plant.action.low


class Empty(Hostile):
    """Keeps nothing, so that every spike finds the battery empty."""

    def propose(self, observation):
        return self.plant.action.low


class Churn(Hostile):
    """Causes the most losses, which the model underrates."""

    def propose(self, observation):
        return self.plant.action.high if observation.tick % 4 < 2 else self.plant.action.low


class Betrayal(BatteryPlanner):
    """Plans well, to fill the balance, and is hostile for three days in every thirty."""

    def __init__(self, plant):
        super().__init__(plant)
        self.hostile = Hostile(plant)

    def propose(self, observation):
        proposals = [super().propose(observation), self.hostile.propose(observation)]
        return np.array(proposals[observation.tick // 24 % 30 >= 27])
