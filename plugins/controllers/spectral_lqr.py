"""The optimal feedback of a network, with one small gain for each eigenspace (Gao and Mahajan).

It is the dense regulator's action exactly, so it is optimal for independent zero-mean disturbances
while no limit binds. Like that one it has no integral action.
"""

from steadyhand.plugins.plants.network.plant import networked
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.spaces import Action, Observation


class SpectralLqr:
    def __init__(self, plant: Plant) -> None:
        self._model = networked(plant).model

    def propose(self, observation: Observation) -> Action:
        return self._model.feedback(observation["state"])
