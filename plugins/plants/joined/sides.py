"""Where each plant's readings, observation and action lie in the joined ones."""

from dataclasses import dataclass

import numpy as np

from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.spaces import Action, Layout, Observation, Readings
from steadyhand.runtime.state import State


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    plant: Plant
    read: slice
    observed: slice
    acted: slice

    def readings(self, joined: Readings) -> Readings:
        return Observation(self.plant.readings, joined.vector[self.read], joined.tick, joined.time)

    def observation(self, joined: Observation) -> Observation:
        layout = self.plant.observation
        return Observation(layout, joined.vector[self.observed], joined.tick, joined.time)

    def action(self, joined: Action) -> Action:
        return joined[self.acted]

    def transition(self, joined: Transition) -> Transition:
        before, after = self.observation(joined.before), self.observation(joined.after)
        return Transition(before, self.action(joined.applied), after, joined.gap)

    def own(self, state: State) -> State:
        """Give saved observations this plant's layout: a recording knows only the joined one."""
        if isinstance(state, Observation):
            return Observation(self.plant.observation, state.vector, state.tick, state.time)
        if isinstance(state, dict):
            return {key: self.own(value) for key, value in state.items()}
        return [self.own(item) for item in state] if isinstance(state, list) else state


def sides_of(plants: dict[str, Plant]) -> list[Side]:
    sides, starts = [], np.zeros(3, dtype=int)
    for name, plant in plants.items():
        ends = starts + np.array(
            [plant.readings.size, plant.observation.size, plant.action.low.size]
        )
        sides.append(Side(name, plant, *map(slice, starts.tolist(), ends.tolist())))
        starts = ends
    return sides


def join(layout: Layout, each: list[Observation]) -> Observation:
    return Observation(layout, np.concatenate([o.vector for o in each]), each[0].tick, each[0].time)
