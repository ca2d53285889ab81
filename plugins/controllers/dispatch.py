"""Trusted rules for the data centres and cogeneration. None looks past this tick."""

import numpy as np

from steadyhand.plugins.plants.datacenter import Datacenter
from steadyhand.plugins.plants.plannable import Course
from steadyhand.plugins.plants.provisioning import Provisioning
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation


class FullCapacity:
    """Runs all work as it comes."""

    def __init__(self, plant: Datacenter) -> None:
        if not isinstance(plant, Datacenter):
            raise InputError(Problem("use", "it suits only the datacenter plant. Choose another."))
        self._action = plant.action.high

    def propose(self, observation: Observation) -> Action:
        return self._action


class FollowDemand:
    """Keeps just enough servers awake, and leaves any battery idle."""

    def __init__(self, plant: Provisioning) -> None:
        if not isinstance(plant, Provisioning):
            raise InputError(
                Problem("use", "it suits only the provisioning plant. Choose another.")
            )
        self._size = plant.action.low.size

    def propose(self, observation: Observation) -> Action:
        return np.array([observation["demand"], 0.0][: self._size])


class Greedy:
    """Takes the action that makes this tick cheapest."""

    def __init__(self, plant: Plant) -> None:
        self._course = Course(plant, 1)

    def propose(self, observation: Observation) -> Action:
        action: Action = self._course.best([observation])[0][0]
        return action
