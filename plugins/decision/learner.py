"""What online learners share: which steps they learn from, and when their memory still fits."""

import zlib
from typing import cast

from steadyhand.plugins.decision.menu import Choosing, Menu
from steadyhand.plugins.decision.needs import cost_of
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.state import Stateful, from_bytes


class Chooser(Remembering):
    """Chooses from a menu, and refuses what was learnt of other actions or other states."""

    identity: object
    """Whatever else gives the remembered numbers their meaning."""

    def __init__(self, plant: Plant, settings: Choosing) -> None:
        self._plant = plant
        self._menu = Menu(plant, settings)

    def save(self) -> bytes:
        return self._stamp() + super().save()

    def restore(self, data: bytes) -> None:
        """Shapes prove nothing here: tables grow, and two of one shape may differ in meaning."""
        if not data.startswith(stamp := self._stamp()):
            raise ValueError("it had learnt with other states or actions")
        Stateful.restore(cast(Stateful, self), from_bytes(data.removeprefix(stamp)))

    def _stamp(self) -> bytes:
        meaning = (self.identity, self._plant.action.field.levels, self._menu.actions.tolist())
        return zlib.crc32(repr(meaning).encode()).to_bytes(4)


class Learner(Chooser):
    """Learns from each measured step, whoever chose its action."""

    def __init__(self, plant: Plant, settings: Choosing) -> None:
        self._cost = cost_of(plant)
        self._may_be_stale = "stale" in plant.observation.where
        super().__init__(plant, settings)

    def learn(self, step: Transition, arm: int, cost: float) -> None:
        raise NotImplementedError

    def observe(self, transition: Transition) -> None:
        before, after = transition.before, transition.after
        if transition.gap or after.tick - before.tick != 1:
            return
        if self._may_be_stale and (before["stale"] or after["stale"]):
            return
        if (arm := self._menu.arm(transition.applied)) is not None:
            self.learn(transition, arm, self._cost(transition))
