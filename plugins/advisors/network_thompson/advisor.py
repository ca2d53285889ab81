"""Net-TSDE (Sudhakara, Mahajan, Nayyar and Ouyang): a Thompson learner for each eigenspace.

It takes the graph, the costs and the noise as known, and learns a + λ·d and b + λ·e. Its authors
bound regret by Õ(√T) for the most informative node's sample, given a set of models that holds the
truth and whose gains all stabilise one another. Here the plant's own model stands in for that set,
which proves nothing if that model is wrong. The pooled rule is this project's, and has no proof.
"""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.advisors.network_thompson.learners import Known, Learners, settling_rates
from steadyhand.plugins.plants.network.model import NetworkModel
from steadyhand.plugins.plants.network.plant import networked
from steadyhand.plugins.plants.network.spectrum import Columns
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Number, Positive, Section
from steadyhand.runtime.spaces import Observation, Vector
from steadyhand.runtime.state import from_bytes, to_bytes

_USUAL_SLOWEST = 0.99
_DOUBT = 0.3  # the default prior's spread, as a share of what the nominal feedback does
_LEAST_SPREAD = 1e-9
_LEAST_VARIANCE = 1e-12


class NetworkThompson:
    class Settings(Section):
        samples: Literal["pooled", "most-informative"] = Field(
            "pooled",
            description="Where the graph's eigenvalue is 0: learn from every node, or from one a "
            "tick, as published.",
        )
        prior_mean: list[list[Number]] | None = Field(
            None, description="[a b], row by row, for every eigenspace. Default: the plant's."
        )
        prior_spread: Positive | None = Field(
            None,
            description="The standard deviation of each entry. Default: 30% of the size of b for "
            "b, and of b times the gain for a.",
        )
        slowest: Positive | None = Field(
            None,
            lt=1,
            description="The largest spectral radius that a gain may give the plant's model. "
            "Default: 0.99, or halfway from the optimal gain's to 1 if that is more.",
        )
        least_ticks: int = Field(
            0, ge=0, le=10**9, strict=True, description="An episode lasts longer than this."
        )

    outputs: ClassVar = {"fallbacks": (1,)}

    def __init__(self, plant: Plant, settings: Settings) -> None:
        network = networked(plant)
        self._model, self._noise = network.model, network.nodes.noise
        self._spectrum = spectrum = network.model.spectrum
        self.learners = learners_for(network.model, settings)
        self._own_noise: Vector | None = None
        """Each node's share of the noise in the rest, if one node is to be picked."""
        if settings.samples == "most-informative" and isinstance(spectrum.basis, Columns):
            variances = 1 - (spectrum.basis.vectors**2).sum(axis=1, keepdims=True)
            self._own_noise = np.sqrt(np.where(variances > _LEAST_VARIANCE, variances, np.inf))

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> dict[str, Vector]:
        self.learners.tick(self._rng)
        action = self._spectrum.apply(-self.learners.gain, self._model.rows(observation["state"]))
        return {"action": action.ravel(), "fallbacks": np.array([float(self.learners.fallbacks)])}

    def observe(self, transition: Transition) -> None:
        before, after, spectrum = transition.before, transition.after, self._spectrum
        if transition.gap or after.tick - before.tick != 1 or before["stale"] or after["stale"]:
            return
        step = (before["state"], transition.applied, after["state"])
        rows = np.hstack([self._model.rows(each) for each in step]) / self._noise
        modes, width = spectrum.basis.to_modes(rows), self.learners.precision.shape[-1]
        self.learners.learn(spectrum.space_of, modes[:, :width], modes[:, width:])
        if spectrum.rest is None:
            return
        rows -= spectrum.basis.from_modes(modes)
        if self._own_noise is not None:
            rows /= self._own_noise
            rows = rows[[self.learners.most_informative(spectrum.rest, rows[:, :width])]]
        self.learners.learn_all(spectrum.rest, rows[:, :width], rows[:, width:])

    def save(self) -> bytes:
        return to_bytes({"version": 1, "of": self._subject(), "learners": self.learners.save()})

    def restore(self, data: bytes) -> None:
        state = from_bytes(data)
        if state["of"].shape != self._subject().shape or not np.allclose(
            state["of"], self._subject(), atol=0
        ):
            raise ValueError("it was learnt on another graph, model or period")
        self.learners.restore(state["learners"])

    def _subject(self) -> Vector:
        model = self._model
        return np.concatenate([each.ravel() for each in (model.a, model.b, model.gain)])


def learners_for(model: NetworkModel, settings: NetworkThompson.Settings) -> Learners:
    count, states, inputs = model.b.shape
    mean = np.concatenate([model.a, model.b], axis=2)
    if (rows := settings.prior_mean) is not None:
        if len(rows) != states or any(len(row) != states + inputs for row in rows):
            message = f"give {states} rows of {states + inputs} numbers: a, with b beside it."
            raise InputError(Problem("prior_mean", message))
        mean = np.tile(rows, (count, 1, 1))
    sizes = np.abs(np.concatenate([model.b @ model.gain, model.b], axis=2)).max(axis=1)
    spread = np.maximum(_DOUBT * sizes, _LEAST_SPREAD)
    if settings.prior_spread:
        spread[:] = settings.prior_spread
    slowest = np.maximum((1 + settling_rates(model.a, model.b, model.gain)) / 2, _USUAL_SLOWEST)
    if settings.slowest:
        slowest[:] = settings.slowest
    known = Known(model.a, model.b, model.q, model.r, model.gain, slowest)
    return Learners(known, mean.mT, spread, settings.least_ticks)
