"""The linear-quadratic regulator, u = −K·x (Kalman, 1960).

Optimal for independent zero-mean disturbances while no input limit binds. It has no integral
action, so a constant disturbance leaves an offset.
"""

from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.spaces import Action, Observation


class Lqr:
    def __init__(self, plant: Linear) -> None:
        self._feedback = -plant.model.gain

    def propose(self, observation: Observation) -> Action:
        action: Action = self._feedback.dot(observation["state"])
        return action
