"""Trusted rules for provisioning and cogeneration. None looks past this tick."""

import numpy as np

from steadyhand.plugins.plants.plannable import Course
from steadyhand.plugins.plants.provisioning import Provisioning
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.policies import suited
from steadyhand.runtime.spaces import Action, Observation


class FollowDemand:
    """Keeps just enough servers awake, and leaves any battery idle."""

    def __init__(self, plant: Plant) -> None:
        self._size = suited(plant, Provisioning, "the provisioning plant").action.low.size

    def propose(self, observation: Observation) -> Action:
        return np.array([observation["demand"], 0.0][: self._size])


class Greedy:
    """Takes the action that makes this tick cheapest."""

    def __init__(self, plant: Plant) -> None:
        self._course = Course(plant, 1)

    def propose(self, observation: Observation) -> Action:
        action: Action = self._course.best([observation])[0][0]
        return action
