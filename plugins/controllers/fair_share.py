"""Gives each car that wants energy its least pilot, then a step more each, for as long as it fits.

It uses nothing that drivers state. Where even the least pilots do not fit, the queue moves on
every half hour. Hungrier cars never lower its total, which is what the garage's budget relies on.
"""

from steadyhand.plugins.plants.garage.plant import as_garage
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.spaces import Action, Observation


class FairShare:
    def __init__(self, plant: Plant) -> None:
        self._garage = as_garage(plant)

    def propose(self, observation: Observation) -> Action:
        room = self._garage.room(observation)
        return room.share(
            observation["floor_a"], observation["ceiling_a"], self._garage.queue(observation)
        )
