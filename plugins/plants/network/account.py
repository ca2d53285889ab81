"""A network's side of the budget: the linear plant's, with the reserve summed over eigenspaces.

Two things are added, and neither is proved. The gap to the shadow moves by what inputs really do,
so that a battery's losses count against whoever causes them. And where limits would leave recovery
only a share of its strength, the reserve is divided by that share.
"""

from collections.abc import Sequence

from steadyhand.plugins.plants.linear.account import LinearAccount
from steadyhand.plugins.plants.network.model import NetworkModel
from steadyhand.plugins.plants.network.nodes import Nodes
from steadyhand.runtime.accounts import Exposure, Terms
from steadyhand.runtime.contracts import Plant, Policy
from steadyhand.runtime.spaces import Action, Observation

_WEAKEST = 1e-3


class NetworkAccount(LinearAccount):
    def __init__(
        self, plant: Plant, model: NetworkModel, nodes: Nodes, controller: Policy, terms: Terms
    ) -> None:
        super().__init__(plant, model, controller, terms)
        self._nodes = nodes

    def input_gap(self, action: Action, shadow_action: Action) -> Action:
        return self._nodes.effect(action) - self._nodes.effect(shadow_action)

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        exposure = super().exposure(observation, action)
        wanted = self.model.feedback(self.gap_after(self.gap, action, self._shadow_action))
        limited = self._nodes.limit(observation, self._shadow_action + wanted)
        if not (limited.reason and wanted.any()):
            return exposure
        strength = float((limited.action - self._shadow_action) @ wanted / (wanted @ wanted))
        return exposure._replace(reserve=exposure.reserve / min(max(strength, _WEAKEST), 1))

    def describe(self) -> Sequence[str]:
        return [self._nodes.proof]
