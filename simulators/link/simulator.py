"""One block a tick over a fading channel, with no retransmission. A skipped slot sends nothing."""

import math
from dataclasses import replace
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.link.plant import Link, figures, require_link
from steadyhand.plugins.plants.link.schemes import SCHEME_BITS, Curves, Steepness
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.settings import NonNegative, Number, Section
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.link.channel import SCENARIOS, SPELL_SLOTS, Channel
from steadyhand.simulators.link.judge import Judge

_USUAL_SLOTS = 5000
_BY_SCENARIO = "Default: the scenario's."


class LinkSimulator(Simulator):
    class Settings(Section):
        scenario: Literal["clean", "biased", "stale"] = Field(
            "clean", description="How fast the channel fades, and how good the reports are."
        )
        mean_sinr_db: Number = Field(
            15, ge=-100, le=100, description="The mean ratio of signal to interference and noise."
        )
        doppler: NonNegative | None = Field(
            None, le=1, description=f"The Doppler frequency times the period. {_BY_SCENARIO}"
        )
        report_delay: int | None = Field(
            None, ge=0, strict=True, description=f"Slots until a report arrives. {_BY_SCENARIO}"
        )
        report_every: int | None = Field(
            None, ge=1, strict=True, description=f"Slots between reports. {_BY_SCENARIO}"
        )
        report_bias_db: Number | None = Field(
            None, description=f"How far the receiver overrates the channel. {_BY_SCENARIO}"
        )
        report_noise_db: NonNegative | None = Field(
            None, description=f"The standard deviation of what it measures. {_BY_SCENARIO}"
        )
        steepness_per_db: Steepness | None = Field(
            None, description="Of the true error curves. Default: the plant's."
        )

    instant = True

    def __init__(self, plant: Link, settings: Settings) -> None:
        require_link(plant)
        self.start_time = datetime(2021, 5, 1, tzinfo=plant.context.timezone).timestamp()
        self._period_s = plant.context.period_s
        self.duration_s = _USUAL_SLOTS * self._period_s
        given = settings.model_dump(exclude={"scenario", "steepness_per_db"}, exclude_none=True)
        self._conditions = replace(SCENARIOS[settings.scenario], **given)
        self._curves = Curves(settings.steepness_per_db or plant.curves.steepness_per_db)
        self._judge = Judge(plant.settings.target, plant.settings.margin, plant.settings.credit)
        self._slot = self._unknown_schemes = 0
        self._scheme: int | None = None
        self._failed = False
        self._bits = 0.0

    def seed(self, rng: np.random.Generator) -> None:
        self.channel = Channel(self._conditions, self._curves, rng)

    def advance(self, elapsed_s: float) -> None:
        slot = self._slots_in(elapsed_s)
        if slot > self._slot and self._scheme is not None:
            arrives = self.channel.arrives(self._slot)
            self._failed = not arrives[self._scheme]
            self._bits += 0.0 if self._failed else SCHEME_BITS.item(self._scheme)
            self._judge.add(failed=self._failed, lowest_failed=not arrives[0])
            self._scheme = None
        self._slot = slot

    def read(self) -> Vector:
        return np.array([self.channel.report(self._slot), self._failed], float)

    def write(self, action: Action) -> None:
        scheme = float(action[0])
        known = scheme.is_integer() and 0 <= scheme < len(SCHEME_BITS)
        self._unknown_schemes += not known
        self._scheme = int(scheme) if known else None

    def outcome(self) -> Outcome:
        judge = self._judge
        worst = {"worst_excess_errors": judge.worst_excess, "worst_burst_errors": judge.worst_burst}
        totals = figures(self._bits, judge.errors, judge.blocks)
        return Outcome(-self._bits, judge.violations + self._unknown_schemes, totals | worst)

    def hindsight(self, duration_s: float) -> float:
        """Each slot carries the most that would have arrived, luck included."""
        slots, bits = self._slots_in(duration_s), 0.0
        for number, first in enumerate(range(0, slots, SPELL_SLOTS)):
            arrives = self.channel.spell(number).arrives[: slots - first]
            bits += (arrives * SCHEME_BITS).max(axis=1).sum()
        return -float(bits)

    def _slots_in(self, elapsed_s: float) -> int:
        return math.floor(elapsed_s / self._period_s + 1e-6)
