"""A ventilator on a test lung, under pressure control. It is not for use on a person.

Policies drive the inlet, up to the guard's ceiling. The waveform drives the outlet, except that the
safe action, inlet 0 and outlet 1, always passes.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from steadyhand.plugins.plants.ventilator.account import BreathAccount
from steadyhand.plugins.plants.ventilator.estimator import Estimator
from steadyhand.plugins.plants.ventilator.monitor import alarms
from steadyhand.plugins.plants.ventilator.settings import VentilatorSettings
from steadyhand.plugins.plants.ventilator.state import LAYOUT, State
from steadyhand.plugins.plants.ventilator.tally import BreathTally
from steadyhand.plugins.plants.ventilator.valve import Drive
from steadyhand.plugins.plants.ventilator.view import RigView
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Limited, Plant, Policy, Tally
from steadyhand.runtime.expiry import Expiry, timing_fields
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Layout, Observation, Readings
from steadyhand.runtime.view import View

_TIMEOUT_S = 0.09  # so that an outlet with 10 ms of dead time is open within 100 ms
_LONGEST_VALIDITY_S = 0.08


class Ventilator(Plant):
    Settings = VentilatorSettings

    def __init__(self, context: Context, settings: VentilatorSettings) -> None:
        if not 0.005 <= context.period_s <= 0.03:
            raise InputError(Problem("use", 'a ventilator needs a site.period of "5ms" to "30ms".'))
        if not context.period_s < settings.validity <= _LONGEST_VALIDITY_S:
            raise InputError(Problem("validity", 'give more than site.period, and at most "80ms".'))
        self.context = context
        self.settings = settings
        opening = Field("opening", "", "From 0, shut, to 1, open.", ("inlet", "outlet"))
        self.action = ActionSpace(opening, np.zeros(2), np.ones(2))
        pressure = Field("pressure_cmh2o", "cmH2O", "Airway pressure.")
        self.readings = Layout([pressure, *timing_fields(self.action)])
        self.observation = LAYOUT
        self._estimator = Estimator(settings, context.period_s, self.expiry())
        self.waveform = self._estimator.waveform
        self.valve = self._estimator.valve
        """The nominal inlet valve."""
        self.lungs = self._estimator.lungs

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        return self._estimator.estimate(previous, readings, applied)

    def restarted(self, observation: Observation) -> Observation:
        """A restart clears the latch, and the rig's clock may have started again too."""
        return State().observed(Drive.shut(), observation.tick, observation.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        if observation["latch"] or observation["silent_s"] < 0:
            return Limited(self.safe(observation), "the rig is held safe")
        (wish, outlet), ceiling = action.tolist(), float(observation["inlet_ceiling"])
        outlet = float((wish, outlet) == (0, 1) or observation["step"] >= self.waveform.inspiration)
        if 0 <= wish <= ceiling:
            return Limited(np.array([wish, outlet]))
        if wish > ceiling and np.isfinite(wish):
            reason = "the pressure guard" if observation["inspiring"] else "expiration"
            return Limited(np.array([ceiling, outlet]), reason)
        return Limited(np.array([0.0, outlet]), "the inlet is out of range")

    def safe(self, observation: Observation | None) -> Action:
        return np.array([0.0, 1.0])

    def expiry(self) -> Expiry:
        return Expiry(self.settings.link_delay, self.settings.validity, _TIMEOUT_S, ("inlet",))

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        return alarms(State.of(observation))

    def view(self) -> View:
        return RigView(self.settings.limit_cmh2o)

    def tally(self) -> Tally:
        return BreathTally(self.settings.limit_cmh2o)

    def terms(self) -> Terms:
        swing = self.settings.pip_cmh2o - self.settings.peep_cmh2o
        return Terms(
            allowance=0.1,
            stake=2 + 0.25 * swing,
            probation_memory_s=60,
            worst_loss_per_s=swing * self.settings.breaths_per_min / 60,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return BreathAccount(self, make_controller, terms)

    def describe(self) -> Sequence[str]:
        settings, lung = self.settings, self.settings.lung
        ceiling = min(settings.pip_cmh2o + settings.overshoot_cmh2o, settings.limit_cmh2o)
        return [
            "For test lungs only, never for a person. The rig needs a mechanical relief valve.",
            f"{settings.breaths_per_min:g} breaths a minute, from {settings.peep_cmh2o:g} to "
            f"{settings.pip_cmh2o:g} cmH2O. The guard keeps pressure under {ceiling:g} while ticks "
            f"are on time, and under {settings.limit_cmh2o:g} regardless, for resistances of "
            f"{lung.resistance[0]:g} to {lung.resistance[1]:g}, compliances from "
            f"{lung.least_compliance:g}, and the declared valves. This is measured, not proved.",
            f"That rests on the rig taking each command within "
            f"{format_duration(settings.link_delay)} of its sample, and shutting the inlet "
            f"{format_duration(settings.validity)} later unless another has come.",
        ]
