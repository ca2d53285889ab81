"""GPC that keeps up with change (Gradu, Hazan and Minasyan, L4DC 2023).

Experts of geometrically spread ages share one history, and are mixed by their own counterfactual
losses. The published form has regret Õ(√T) on every interval, against the best M for that
interval. Scaling the losses, spacing the births and starting each expert from the mixture are
practical changes without a proof.
"""

import math

import numpy as np

from steadyhand.plugins.controllers.gpc import Gpc, Learning
from steadyhand.plugins.online.descent import Optimiser
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.spaces import Observation, Vector
from steadyhand.runtime.state import State, Stateful

_BIRTH_EVERY = 20
_SCALE_RETENTION = 0.99
_SHARED = 0.01


class Experts(Stateful):
    kept = ("mixture", "_weights", "_scale", "_steps")

    def __init__(self, settings: Learning, start: Vector) -> None:
        self._settings = settings
        self.mixture = start
        self.members: dict[int, Optimiser] = {1: settings.optimiser(start)}
        self._weights = {"1": 1.0}
        self._scale, self._steps = 1e-300, 0

    def reweigh(self, losses: list[float]) -> None:
        """Take each member's loss, once each has made its own step."""
        self._scale = max(_SCALE_RETENTION * self._scale, *losses, 1e-300)
        weights = {
            number: self._weights[str(number)] * math.exp(-loss / self._scale)
            for number, loss in zip(self.members, losses, strict=True)
        }
        self._steps += 1
        if self._steps % _BIRTH_EVERY == 0:
            newest = self._steps // _BIRTH_EVERY + 1
            weights[newest] = sum(weights.values()) / (newest - 1)
            self.members[newest] = self._settings.optimiser(self.mixture)
            self.members = {n: each for n, each in self.members.items() if newest <= _last_age(n)}
        shares = np.array([weights[number] for number in self.members])
        shares = (1 - _SHARED) * shares / shares.sum() + _SHARED / shares.size
        self._weights = dict(zip(map(str, self.members), shares.tolist(), strict=True))
        self.mixture = np.tensordot(shares, [each.point for each in self.members.values()], 1)

    def save(self) -> State:
        return super().save() | {"members": [[n, each.save()] for n, each in self.members.items()]}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.members = {n: self._settings.optimiser(self.mixture) for n, _ in state["members"]}
        for number, saved in state["members"]:
            self.members[number].restore(saved)


def _last_age(number: int) -> int:
    """Expert odd·2ᵏ outlives 2ᵏ⁺² + 1 more births, which leaves O(log T) alive."""
    return number + 4 * (number & -number) + 1


class AdaptiveGpc(Gpc):
    kept = ("_past", "experts")

    def __init__(self, plant: Plant, settings: Learning) -> None:
        super().__init__(plant, settings)
        self.experts = Experts(settings, self._past.blank_policy())

    def _policy(self, observation: Observation) -> Vector:
        return self.experts.mixture

    def _learn(self, transition: Transition) -> None:
        losses = []
        for expert in self.experts.members.values():
            residual = self._past.residual(expert.point)
            losses.append(float(residual.dot(residual)))
            expert.update(self._past.gradient(residual))
        self.experts.reweigh(losses)
