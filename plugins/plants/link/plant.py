"""One radio link. Each tick sends one block, and hears whether it arrived before the next.

The hard limit is the target τ for block errors. The debt D starts at 0, and each block adds its
error, 1 or 0, less τ. It never falls below −credit. The lowest scheme is forced whenever one more
error would take D past the margin. Let B be the most by which the lowest scheme itself would have
passed τ on any stretch so far. Then on any channel and under any advice

    errors in the first t blocks    ≤ τ·t + margin + B
    errors in any n blocks in a row ≤ τ·n + margin + credit + B

Proof: errors − τ·t ≤ D, and every block since D was last within the margin was forced, so
D ≤ margin + B. A stretch's excess is at most the rise in D. It rests on no error being reported as
a success; feedback that is missing counts as an error.

There is no account. A shadow would need to know whether the controller's scheme would have arrived,
and feedback tells only of the scheme that was sent.
"""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np
import pydantic
from numpy.typing import NDArray

from steadyhand.plugins.plants.link.schemes import (
    REPORT_BITS,
    SCHEME_BITS,
    Curves,
    Share,
    Steepness,
)
from steadyhand.runtime.contracts import Context, Limited, Outcome, Plant, Tally, Transition
from steadyhand.runtime.cues import Cues
from steadyhand.runtime.policies import suited
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Layout, Observation, Readings
from steadyhand.runtime.view import Load, View

_SCHEMES = tuple(f"mcs-{index}" for index in range(len(SCHEME_BITS)))
_REPORTS = tuple(f"cqi-{index}" for index in range(len(REPORT_BITS) + 1))
_READINGS = [
    Field("cqi", "", "The receiver's latest report of the channel's quality.", levels=_REPORTS),
    Field("error", "", "1 if the last block failed, and 0 if it arrived.", levels=("ack", "nack")),
]
_REMEMBERED = [
    Field("last_bits", "bit/symbol", "What the last block carried, whether or not it arrived."),
    Field("recent_errors", "", "The share of about the last 20 blocks that failed."),
    Field("debt", "blocks", "Errors so far, less those that the target allows."),
    Field("stale", "", "1 if a reading is missing or out of range."),
]
_RECENT_BLOCKS = 20
_BITS: list[float] = SCHEME_BITS.tolist()

ACTIONS = np.arange(float(len(_SCHEMES)))[:, None]
"""Each scheme as an action."""
ACTIONS.setflags(write=False)


class Link(Plant):
    class Settings(Section):
        target: Share = pydantic.Field(description="The share of blocks that may fail.")
        margin: Positive = pydantic.Field(
            ge=1, description="How many errors there may be beyond that share."
        )
        credit: NonNegative = pydantic.Field(
            1000, description="How many errors a good spell can save up for later."
        )
        steepness_per_db: Steepness = pydantic.Field(
            5, description="Of the sender's error curves: 5 for blocks of 500 bits, 2 for 100."
        )

    readings = Layout(_READINGS)
    observation = Layout([*_READINGS, *_REMEMBERED])
    action = ActionSpace.among(
        Field("scheme", "", "The modulation and coding scheme.", levels=_SCHEMES)
    )
    cues = Cues(("cqi", "error", "last_bits", "recent_errors"))

    def __init__(self, context: Context, settings: Settings) -> None:
        self.context, self.settings = context, settings
        self.curves = Curves(settings.steepness_per_db)

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        cqi, error = readings.vector.tolist()
        reported, heard = 0 <= cqi < len(_REPORTS) and cqi.is_integer(), error in (0, 1)
        if previous is None:  # nothing has been sent yet
            values = [cqi if reported else 0, 0, 0, 0, 0, not reported]
        else:
            held, _, _, recent, debt, _ = previous.vector.tolist()
            error = error if heard else 1
            values = [
                cqi if reported else held,
                error,
                _BITS[int(applied[0])],
                recent + (error - recent) / _RECENT_BLOCKS,
                max(debt + error - self.settings.target, -self.settings.credit),
                not (reported and heard),
            ]
        return Observation(self.observation, np.array(values, float), readings.tick, readings.time)

    def restarted(self, observation: Observation) -> Observation:
        """Credit may have been spent unrecorded, and the first feedback must not earn any."""
        vector = observation.vector.copy()
        vector[self.observation.where["debt"]] = max(observation["debt"], self.settings.target)
        return Observation(self.observation, vector, observation.tick, observation.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        wish = float(action[0])
        if not math.isfinite(wish):
            return Limited(ACTIONS[0], "the action is not finite")
        nearest = round(wish)
        if nearest > 0 and not self.has_room(observation):
            return Limited(ACTIONS[0], "the block-error target")
        scheme = min(max(nearest, 0), len(_SCHEMES) - 1)
        return Limited(ACTIONS[scheme], None if scheme == nearest else "there is no such scheme")

    def has_room(self, observation: Observation) -> bool:
        """Whether one more error would leave the debt within the margin."""
        return float(observation["debt"]) + 1 - self.settings.target <= self.settings.margin

    def allowed(self, observation: Observation) -> NDArray[np.bool_]:
        """Return, for each scheme, whether `project` leaves it alone."""
        return np.arange(len(_SCHEMES)) < (len(_SCHEMES) if self.has_room(observation) else 1)

    def safe(self, observation: Observation | None) -> Action:
        lowest: Action = ACTIONS[0]
        return lowest

    def cost(self, transition: Transition) -> float:
        """Return minus the bits a symbol that arrived."""
        return float((transition.after["error"] - 1) * _BITS[int(transition.applied[0])])

    def tally(self) -> Tally:
        return _Heard(self)

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        alarms = {}
        if observation["stale"]:
            alarms["feedback"] = (
                "a reading is missing or out of range. The last report stands, and a block that "
                "is not acknowledged counts as an error. Check the receiver."
            )
        if observation["debt"] > 2 * self.settings.margin:
            alarms["link"] = (
                "even the lowest scheme has missed the block-error target, by a whole margin. It "
                "stays in force until that is made good. Check the signal."
            )
        return alarms

    def describe(self) -> Sequence[str]:
        settings = self.settings
        return [
            f"A radio link. Errors stay within {100 * settings.target:g}% of blocks plus "
            f"{settings.margin:g}, since the lowest scheme is forced before they would pass that. "
            f"Over any stretch they stay within that share plus "
            f"{settings.margin + settings.credit:g}.",
            "That is proved, if no error is reported as a success. Where the lowest scheme itself "
            "misses the target, as in a deep fade, its worst burst of errors comes on top.",
            "Only this hard limit is promised, and no throughput: feedback does not tell what the "
            "controller's scheme would have delivered.",
        ]

    def view(self) -> View:
        return _LinkView(self)


def require_link(plant: Plant) -> None:
    suited(plant, Link, "the link plant")


def figures(bits: float, errors: int, blocks: int) -> dict[str, float | None]:
    """Return the summary's figures, whoever counted."""
    totals = {"throughput": bits, "block_errors": errors}
    return {name: total / blocks if blocks else None for name, total in totals.items()}


class _Heard(Tally):
    """Feedback cannot tell a fade from bad advice, so errors of the lowest scheme are excused."""

    def __init__(self, plant: Link) -> None:
        self._margin = plant.settings.margin
        self._bits = 0.0
        self._blocks = self._errors = self._violations = 0
        self._sent: int | None = None

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        sent, self._sent = self._sent, int(applied[0])
        if sent is None:
            return
        self._blocks += 1
        if observation["error"]:
            self._errors += 1
            self._violations += bool(sent and observation["debt"] > self._margin)
        else:
            self._bits += _BITS[sent]

    def outcome(self) -> Outcome:
        totals = figures(self._bits, self._errors, self._blocks)
        return Outcome(-self._bits, self._violations, totals)


class _LinkView(View):
    shown = MappingProxyType(
        {"cqi": "Reported quality", "recent_errors": "Recent errors", "debt": "Errors over target"}
    )
    compared = ("throughput", "block_errors")

    def __init__(self, plant: Link) -> None:
        self._margin = plant.settings.margin

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        owed = max(float(observation["debt"]), 0.0)
        return [Load("errors over target", owed, self._margin, "blocks")]
