"""A network as a policy: the same in training as in the file that it is exported to."""

from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.advisors.onnx import clock
from steadyhand.plugins.studies.train.features import Features
from steadyhand.plugins.studies.train.graph import Graph
from steadyhand.plugins.studies.train.network import Network
from steadyhand.runtime.spaces import Action, Observation


@dataclass(frozen=True, slots=True)
class Actor:
    features: Features
    network: Network

    def __call__(self, observation: Observation) -> Action:
        plant = self.features.plant
        vector = observation.vector[None].astype(np.float32)
        hands = clock(observation.time, plant.context.timezone)[None].astype(np.float32)
        rows = self.network(self.features(vector, hands)[0]) * self.features.in_play(vector).T
        action: Action = np.clip(rows.ravel(), plant.action.low, plant.action.high)
        return action

    def scaled(self, gain: float) -> "Actor":
        weights, bias = self.network.layers[-1]
        return Actor(self.features, self.network.with_last(gain * weights, gain * bias))

    def export(self) -> bytes:
        graph, bounds = Graph(), self.features.plant.action
        rows, in_play = self.features.export(graph)
        action = graph("Reshape", graph("Mul", self.network.export(graph, rows), in_play), [-1])
        action = graph("Min", graph("Max", action, bounds.low * 1.0), bounds.high * 1.0)
        graph.output("action", action, bounds.low.size)
        return graph.serialised({})
