"""The trusted rule for provisioning. It does not look past this tick."""

import numpy as np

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
