"""Combiners that rest on LQR and an exact linear model, with no input limit binding.

Here ‖x‖_P = √(xᵀPx), and ρ < 1 is the most of that norm that one tick of LQR leaves.

`self-tuning` (Li et al., SIGMETRICS 2022) takes a forecast as advice, and trusts it by the λ that
would have been best so far. Feedback is −K·x whatever λ is, so bounded forecasts cannot
destabilise. λ lags, so forecasts are clipped; the clipping of both is this project's.

`adaptive-lambda`, after Li, Yang, Qu, Lin, Low and Wierman (2023), blends with a λ that falls by at
least a step each tick: it is stable because it turns the advisor off for good. With no
disturbance, ‖x'‖_P ≤ (ρ + λ·reach)·‖x‖_P. The rule is a reconstruction.

`lyapunov-gate` is this project's, for a loop that runs for months. It takes as much of the advice
as keeps ‖x'‖_P ≤ ρ'·‖x‖_P + ‖w‖_P. That certifies stability, not cost, and near x = 0 it blocks
useful feed-forward too.
"""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from steadyhand.plugins.combiners.prop import toward
from steadyhand.plugins.controllers.lqr import Lqr
from steadyhand.plugins.online.forecasts import Anticipation, Confidence
from steadyhand.plugins.plants.linear.model import root
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Advice, Combiner, Decision, Setup, Transition
from steadyhand.runtime.policies import unwrapped
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_PROVISO = "That is proved, for exact matrices and input limits that do not bind."


class Regulating(Combiner):
    def __init__(self, setup: Setup) -> None:
        plant = setup.plant
        if not (isinstance(plant, Linear) and plant.plain):
            raise _refusal("the linear plant, with no c, phases or episode")
        self._plant, self._model = plant, plant.model
        if type(unwrapped(setup.make_controller())) is not Lqr:
            raise _refusal('the controller "lqr"')
        self._scale = root(plant.model.cost_to_go + 1e-12 * np.eye(plant.state_size))
        contraction = self._scale @ plant.model.closed_loop @ np.linalg.inv(self._scale)
        self._contraction = float(np.linalg.norm(contraction, 2))


def _refusal(needed: str) -> InputError:
    return InputError(Problem("use", f"its guarantee needs {needed}. Choose another combiner."))


class Forecasting(Regulating):
    """Scores the first advisor's forecasts against the disturbances that come."""

    kept: ClassVar[tuple[str, ...]] = ("_confidence", "_foretold", "_largest")

    def __init__(self, setup: Setup, limit: float | None = None) -> None:
        super().__init__(setup)
        self._limit = limit
        self._confidence = Confidence(self._model)
        self._foretold, self._largest = np.zeros((2, self._plant.state_size))

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if transition and (disturbance := self._plant.disturbance(transition)) is not None:
            self._confidence.update(disturbance, self._foretold)
            self._largest = np.maximum(self._largest, np.abs(disturbance))
        self._foretold = 0 * self._foretold

    def _hear(self, advice: Sequence[Advice]) -> Vector | None:
        forecast = advice[0].extras.get("forecast") if advice else None
        if forecast is None or not forecast.size or forecast.shape[1:] != self._foretold.shape:
            return None
        limit = self._limit or self._largest
        forecast = forecast.clip(-limit, limit)
        self._foretold = forecast[0]
        return forecast


class SelfTuning(Forecasting):
    needs = ("forecast",)

    class Settings(Section):
        confidence: NonNegative = Field(0.3, le=1, description="λ, until it has evidence.")
        tune: bool = Field(True, description="If false, λ stays as it is given.")
        forecast_limit: Positive | None = Field(
            None, description="Forecasts are clipped to this. Default: the largest push seen."
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup, settings.forecast_limit)
        self._settings = settings
        self._anticipation = Anticipation(self._model)

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if (forecast := self._hear(advice)) is None:
            return Decision(
                trusted, False, "it has no forecast, as ticks by states" if advice else None
            )
        given, feedback = self._settings.confidence, -self._model.gain @ observation["state"]
        share = self._confidence.best(given) if self._settings.tune else given
        wish = feedback + self._anticipation.feed_forward(forecast)
        return toward(feedback, wish, share, "its forecasts are trusted in part")

    def describe(self) -> Sequence[str]:
        return [
            "self-tuning: forecasts are clipped, so they cannot make the plant unstable. What "
            f"wrong ones cost is limited only by that clipping. {_PROVISO}"
        ]


class AdaptiveLambda(Forecasting):
    kept = (*Forecasting.kept, "trust")

    class Settings(Section):
        step: Positive = Field(0.01, le=1, description="The least by which λ falls each tick.")
        reach: Positive = Field(
            1, description="Advice is clipped so as to move the state by at most this share of it."
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._settings = settings
        self._gain = settings.reach / float(np.linalg.norm(self._scale @ self._model.b, 2))
        self.trust = 1.0

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if not advice:
            return Decision(trusted, False)
        self._hear(advice)
        state = observation["state"]
        if state.any():
            self.trust = max(0.0, min(self._confidence.best(1.0), self.trust - self._settings.step))
        feedback, wish = -self._model.gain @ state, self._plant.clip(observation, advice[0].action)
        span, room = (
            np.linalg.norm(wish - feedback),
            self._gain * np.linalg.norm(self._scale @ state),
        )
        share = self.trust * (1.0 if span <= room else float(room / span))
        return toward(feedback, wish, share, "trust in the advice is running out")

    def describe(self) -> Sequence[str]:
        return [
            f"adaptive-lambda: after at most {math.ceil(1 / self._settings.step)} ticks of advice "
            f"away from rest, LQR acts alone for good, so the plant is stable. {_PROVISO}"
        ]


class LyapunovGate(Regulating):
    class Settings(Section):
        slack: NonNegative = Field(
            0.5, lt=1, description="Places ρ' between LQR's own contraction, at 0, and none, at 1."
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self.contraction = self._contraction + settings.slack * (1 - self._contraction)
        if self.contraction > 1 - 1e-9:
            raise _refusal("a positive definite q")

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if not advice:
            return Decision(trusted, False)
        model, scale, state = self._model, self._scale, observation["state"]
        feedback, wish = -model.gain @ state, self._plant.clip(observation, advice[0].action)
        alone, push = scale @ model.step(state, feedback), scale @ model.b @ (wish - feedback)
        room = max(0.0, (self.contraction * np.linalg.norm(scale @ state)) ** 2 - alone @ alone)
        along, size = alone @ push, push @ push
        share = (math.sqrt(along**2 + size * room) - along) / size if size else 1.0
        return toward(feedback, wish, float(share), "it would not shrink the state enough")

    def describe(self) -> Sequence[str]:
        return [
            "lyapunov-gate: whatever the advice, each tick shrinks the state to "
            f"{self.contraction:.3g} of its size in LQR's norm, before the disturbance. "
            f"{_PROVISO} Cost is not bounded against the controller's."
        ]
