"""Bayesian link adaptation (after Saxena and Jaldén, 2020): Thompson sampling over schemes.

It keeps Beta(a, b) for the chance that a block arrives, by report and scheme. With p the error
curve's value at that report, the prior is a = 1 + w·(1 − p) and b = 1 + w·p. Each slot it draws a
chance ψ for every scheme, and with η bits a symbol and the target τ takes

    greedy    argmax ψ·η, which never looks at τ
    closest   argmin |1 − ψ − τ|
    capped    argmax ψ·η among ψ ≥ 1 − τ, or else the lowest scheme

None guarantees the target. It forgets nothing, so it is slow to follow a channel that changes.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.link.plant import ACTIONS, Link, require_link
from steadyhand.plugins.plants.link.schemes import SCHEME_BITS
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class BayesLa(Remembering):
    kept = ("_counts",)

    class Settings(Section):
        form: Literal["capped", "closest", "greedy"] = Field(
            "capped", description="How it chooses, from the chances that it draws."
        )
        prior_blocks: Positive | None = Field(
            None,
            description="How many blocks the error curves count for. Default: 10 if capped, "
            "or else 100.",
        )

    def __init__(self, plant: Link, settings: Settings) -> None:
        require_link(plant)
        self._form, self._enough = settings.form, 1 - plant.settings.target
        weight = settings.prior_blocks or (10 if settings.form == "capped" else 100)
        errors = plant.curves.errors(np.array(plant.curves.estimates_db))
        self._counts = 1 + weight * np.stack([1 - errors, errors], axis=1)
        """By report, then successes and errors, then scheme."""

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> Action:
        counts = self._counts[int(observation["cqi"])]
        chances = self._rng.beta(counts[0], counts[1])
        if self._form == "closest":
            merits = -np.abs(chances - self._enough)
        else:
            merits = chances * SCHEME_BITS
        if self._form == "capped":
            merits[chances < self._enough] = 0
        action: Action = ACTIONS[merits.argmax()]
        return action

    def observe(self, transition: Transition) -> None:
        if not transition.after["stale"]:
            report, error = int(transition.before["cqi"]), int(transition.after["error"])
            self._counts[report, error, int(transition.applied[0])] += 1
