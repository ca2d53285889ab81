"""The linear-quadratic regulator, u = −K·x (Kalman, 1960).

Optimal for independent zero-mean disturbances while no input limit binds. It has no integral
action, so a constant disturbance leaves an offset.
"""

from steadyhand.plugins.plants.linear.regulated import regulated
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.spaces import Action, Observation


class Lqr:
    def __init__(self, plant: Plant) -> None:
        self._feedbacks = [-model.gain for model in regulated(plant).models]

    def propose(self, observation: Observation) -> Action:
        feedback = self._feedbacks[observation.tick % len(self._feedbacks)]
        action: Action = feedback.dot(observation["state"])
        return action
