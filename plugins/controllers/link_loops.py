"""Link adaptation's inner loop (ILLA), its outer loop (OLLA), and that with a proportional term.

ILLA believes the report. OLLA adds an offset Δ to it, which gains `up` with each success and loses
`down` with each error, where up / down = τ / (1 − τ). That is the integral controller
Δ += (up + down)·(τ − error). While Δ is never clipped, on any channel, the share of errors in the
T blocks that it chose is exactly

    τ − Δ / (T·(up + down))
"""

from typing import ClassVar

from pydantic import Field

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.link.plant import ACTIONS, Link, require_link
from steadyhand.plugins.plants.link.schemes import Ladder, Share
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, Observation

_HIGHEST = len(ACTIONS) - 1
_DOWN = "How far each error lowers the offset."


class Illa:
    """The highest scheme that would meet the target, if the report were true."""

    def __init__(self, plant: Link) -> None:
        require_link(plant)
        self._estimates_db = plant.curves.estimates_db
        self._ladder = Ladder(plant.curves, plant.settings.target)

    def propose(self, observation: Observation) -> Action:
        estimate_db = self._estimates_db[int(observation["cqi"])]
        action: Action = ACTIONS[self._ladder.scheme(estimate_db + self.correction_db())]
        return action

    def correction_db(self) -> float:
        return 0.0


class Olla(Illa, Remembering):
    kept: ClassVar[tuple[str, ...]] = ("offset_db", "_overruled")

    class Settings(Section):
        down_db: Positive = Field(1, description=_DOWN)
        aim: Share | None = Field(
            None, description="The share of errors that it steers to. Default: the plant's target."
        )
        most_offset_db: Positive = Field(20, description="Where the offset is clipped, either way.")

    def __init__(self, plant: Link, settings: Settings) -> None:
        super().__init__(plant)
        self._aim = settings.aim or plant.settings.target
        self._gain_db = settings.down_db / (1 - self._aim)
        self._most_db = settings.most_offset_db
        self.offset_db = 0.0
        self._overruled = False

    def correction_db(self) -> float:
        return self.offset_db

    def observe(self, transition: Transition) -> None:
        """Another's scheme says nothing of its own, and would only wind the offset up.

        An advisor agrees with it mostly at the ends of the range, where the lowest scheme fails in
        fades and the highest succeeds at peaks. Without the blocks between, those would too.
        """
        sent, error = transition.applied[0], float(transition.after["error"])
        own = sent == self.propose(transition.before)[0]
        if sent and not (own and sent == _HIGHEST):  # the limit, too, sends the lowest
            self._overruled = not own
        one_sided = self._overruled and sent == (0 if error else _HIGHEST)
        if own and not (transition.after["stale"] or one_sided):
            self._learn(self._aim - error)

    def _learn(self, spare: float) -> None:
        moved_db = self.offset_db + self._gain_db * spare
        self.offset_db = min(max(moved_db, -self._most_db), self._most_db)


class OllaPi(Olla):
    """Adds to the offset a multiple of e, where e += smoothing·(τ − error − e)."""

    kept = (*Olla.kept, "_spare")

    class Settings(Olla.Settings):
        down_db: Positive = Field(0.1, description=_DOWN)
        proportional_db: NonNegative = Field(
            3, description="Added to the offset, times the aim less the recent share of errors."
        )
        smoothing: Positive = Field(
            0.05, le=1, description="The weight of each block in that recent share."
        )

    def __init__(self, plant: Link, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._proportional_db, self._smoothing = settings.proportional_db, settings.smoothing
        self._spare = 0.0

    def correction_db(self) -> float:
        return self.offset_db + self._proportional_db * self._spare

    def _learn(self, spare: float) -> None:
        super()._learn(spare)
        self._spare += self._smoothing * (spare - self._spare)
