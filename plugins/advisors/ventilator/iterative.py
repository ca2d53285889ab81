"""Iterative learning control: a PID, plus a feed-forward that is corrected after each breath.

    f_t += gain·(e_{t+2} + e_{t+3})/2, then smoothed along t

The errors are those that the command of step t first reaches. It needs no model of lung or valve,
takes some twenty breaths to learn, and is dangerous without the guard once the lung is swapped.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.controllers.pid import Pid
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.ventilator.plant import Ventilator
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.policies import suited
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation

_FEEDBACK = Pid.Settings(  # one tuning for all lungs
    measured="pressure_cmh2o",
    setpoint="target_cmh2o",
    active="inspiring",
    drives="inlet",
    kp=0.0106,
    ki=0.00693,
    kd=2.39e-5,
    bias=0.227,
    leak=None,
    smoothing=None,
)
_SMOOTHING = (0.1, 0.8, 0.1)
_YIELD = 0.5  # the share of a cut in its command that it takes out of the feed-forward


class IterativeLearning(Remembering):
    kept = ("_forward", "_errors", "_asked", "_feedback")

    class Settings(Section):
        gain: Positive = Field(0.004, description="Opening learned per cmH2O of error and breath.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        plant = suited(plant, Ventilator, "the ventilator plant")
        self._feedback = Pid(plant, _FEEDBACK)
        self._gain = settings.gain
        self._reach = plant.waveform.pause
        self._forward = np.zeros(plant.waveform.inspiration)
        self._errors = np.zeros(self._forward.size + self._reach + 1)
        self._asked = (-1, 0.0)

    def propose(self, observation: Observation) -> Action:
        action = self._feedback.propose(observation)
        if observation["inspiring"]:
            action[0] = min(max(0.0, action[0] + self._forward[int(observation["step"])]), 1.0)
            self._asked = (observation.tick, action[0])
        return action

    def observe(self, transition: Transition) -> None:
        before, (tick, asked) = transition.before, self._asked
        if not before["inspiring"]:
            return
        step = int(before["step"])
        self._errors[step] = before["target_cmh2o"] - before["pressure_cmh2o"]
        if tick == before.tick:
            self._forward[step] += _YIELD * (transition.applied[0] - asked)
        if not transition.after["inspiring"]:
            self._learn()

    def _learn(self) -> None:
        reached = self._errors[self._reach :]
        corrected = self._forward + self._gain * (reached[:-1] + reached[1:]) / 2
        smoothed = np.convolve(np.pad(corrected, 1, "edge"), _SMOOTHING, "valid")
        self._forward[:] = smoothed.clip(-1, 1)
        self._errors.fill(0)
