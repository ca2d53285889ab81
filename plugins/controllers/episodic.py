"""Controllers for a task that is repeated: plan it, and learn from each attempt.

`ilqr` follows the model's best plan, and learns nothing.

`ilc`, iterative learning control, takes iLQR's step along the course that the real plant took.
With an exact linear model and a disturbance that repeats, the excess cost shrinks by (1 − α)² an
episode. It learns noise too.

`igpc` (Agarwal, Hazan, Majumdar and Singh, ICML 2021) plans for the mean disturbance of past
episodes, and runs GPC on what is left. The analysed form, which takes a gradient step on the plan,
has planning regret O(1/√T + 1/√N) a tick over T episodes of N ticks. Replanning is a practical
change without a proof.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.controllers.gpc import Learning
from steadyhand.plugins.online.counterfactual import Counterfactual, settling_ticks
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.online.trajectory import Plan, improvement, optimise
from steadyhand.plugins.plants.linear.regulated import regulated
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class Ilqr(Remembering):
    def __init__(self, plant: Plant) -> None:
        self._plant = regulated(plant)
        if not self._plant.episode:
            raise InputError(Problem("use", "it needs a repeated task. Add a [plant.episode]."))
        self._ticks = self._plant.episode.ticks
        self._plan = optimise(self._plant, np.zeros((self._ticks, self._plant.state_size)))

    def propose(self, observation: Observation) -> Action:
        return self._plan.action(observation.tick % self._ticks, observation["state"])


class Ilc(Ilqr):
    kept = ("_plan", "_states", "_inputs", "_seen")

    class Settings(Section):
        rate: Positive = Field(0.5, le=1, description="α: the share of each step that it takes.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant)
        self._rate = settings.rate
        self._states, self._inputs = self._plan.states.copy(), self._plan.inputs.copy()
        self._seen = 0
        """Steps of this episode that were measured. Only a whole one is learnt from."""

    def observe(self, transition: Transition) -> None:
        step = transition.before.tick % self._ticks
        self._states[step], self._inputs[step] = transition.before["state"], transition.applied
        self._seen += self._plant.is_step(transition)
        if transition.after.tick // self._ticks == transition.before.tick // self._ticks:
            return
        if self._seen == self._ticks - 1:
            change, feedback = improvement(self._plant, self._states, self._inputs)
            self._plan = Plan(self._states.copy(), self._inputs + self._rate * change, feedback)
        self._seen = 0


class Igpc(Ilqr):
    kept = ("_plan", "_drift", "_totals", "_counts", "_past", "_learner")

    class Settings(Learning):
        rate: Positive = Field(0.3, description="The length of each episode's first step.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant)
        self._settings = settings
        self._horizon = settings.horizon or min(self._ticks, settling_ticks(self._plant.models))
        self._totals, self._drift = np.zeros((2, *self._plan.states.shape))
        self._counts = np.zeros((self._ticks, 1))
        self._begin_episode()

    def propose(self, observation: Observation) -> Action:
        return super().propose(observation) + self._learner.point @ self._past.features

    def observe(self, transition: Transition) -> None:
        plan, past, step = self._plan, self._past, transition.before.tick % self._ticks
        if transition.after.tick // self._ticks != transition.before.tick // self._ticks:
            self._drift = self._totals / np.maximum(self._counts, 1)
            self._plan = optimise(self._plant, self._drift, plan)
            self._begin_episode()
            return
        a, b = self._plant.jacobians(step, plan.states[step], plan.inputs[step])
        following = plan.feedback[transition.after.tick % self._ticks]
        past.vary(a + b @ plan.feedback[step], b, -following)
        if (disturbance := self._plant.disturbance(transition)) is None:
            past.advance(np.zeros(len(a)))
            return
        self._totals[step] += disturbance
        self._counts[step] += 1
        past.advance(disturbance - self._drift[step])  # the plan has cancelled the drift already
        self._learner.update(past.gradient(past.residual(self._learner.point)))

    def _begin_episode(self) -> None:
        settings, plant = self._settings, self._plant
        width = settings.memory * plant.state_size
        self._past = Counterfactual(plant.model, width, self._horizon, constant=settings.constant)
        self._learner = settings.optimiser(self._past.blank_policy())
