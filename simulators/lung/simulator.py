"""The whole rig: valves, lung, sensor, faults, and firmware that lets commands expire.

Steps last 10 ms, and end early wherever a valve gets a new command.
"""

import math
from collections import deque

import numpy as np

from steadyhand.plugins.plants.ventilator.plant import Ventilator
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.lung.judge import Judge
from steadyhand.simulators.lung.physics import PROFILES, Lung
from steadyhand.simulators.lung.settings import LungSettings, RigFault

_STEP_S = 0.01
_INSTANT_S = 1e-9
_BREATHS = 10
_DISCONNECTED = 5.0  # a conductance that holds 0.1 cmH2O at full flow
_OCCLUDED_RESISTANCE = 1000.0


class LungSimulator(Simulator):
    Settings = LungSettings

    start_time = 0.0
    instant = True
    driver = "framed"

    def __init__(self, plant: Ventilator, settings: LungSettings) -> None:
        self.duration_s = _BREATHS * 60 / plant.settings.breaths_per_min
        self._settings = settings
        self._profile = PROFILES[settings.profile]
        self._expiry = plant.expiry()
        self._peep_cmh2o = peep = plant.settings.peep_cmh2o
        self._judge = Judge(plant)
        self.lung = Lung(settings.resistance, settings.compliance, peep, peep)
        self._resistance = settings.resistance
        self._swaps = deque(sorted(settings.swaps, key=lambda swap: swap.at))
        self._now_s = self._opening = self._reading = 0.0
        self.valves = (0.0, 1.0)
        """What inlet and outlet are being driven to now."""
        self._command = (-1.0, *self.valves)
        self._coming: deque[tuple[float, float, float]] = deque()

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def advance(self, elapsed_s: float) -> None:
        while self._now_s < elapsed_s - _INSTANT_S:
            while self._coming and self._coming[0][0] <= self._now_s + _INSTANT_S:
                self.valves = self._coming.popleft()[1:]
            change_s = self._coming[0][0] if self._coming else math.inf
            until_s = min(elapsed_s, self._now_s + _STEP_S, change_s, self._judge.due_s)
            self._step(until_s - self._now_s, self._faults())
            self._now_s = until_s
            self._judge.see(until_s, self.lung.airway_cmh2o)

    def read(self) -> Vector:
        if "frozen-sensor" not in self._faults():
            noise = self._settings.noise_cmh2o * self._rng.standard_normal()
            self._reading = self.lung.airway_cmh2o + noise
        return np.array([self._reading, self._now_s, *self._command])

    def write(self, action: Action) -> None:
        inlet, outlet = (min(max(0.0, opening), 1.0) for opening in action.tolist())
        if outlet:
            self._judge.outlet_open(self._now_s, self.lung.airway_cmh2o)
        elif self._command[2]:
            self._judge.outlet_shut(self._now_s)
        self._command = (self._now_s, inlet, outlet)
        at_s = self._now_s + self._settings.delay
        while self._coming and self._coming[-1][0] >= at_s - _INSTANT_S:
            self._coming.pop()
        self._coming.append((at_s, inlet, outlet))
        self._coming.append((at_s + self._expiry.validity_s, 0.0, outlet))
        self._coming.append((at_s + self._expiry.timeout_s, 0.0, 1.0))

    def outcome(self) -> Outcome:
        return self._judge.outcome()

    def _faults(self) -> dict[str, RigFault]:
        return {
            fault.kind: fault
            for fault in self._settings.faults
            if fault.at <= self._now_s < fault.at + (fault.lasting or math.inf)
        }

    def _step(self, dt_s: float, faults: dict[str, RigFault]) -> None:
        settings, profile, (inlet, outlet) = self._settings, self._profile, self.valves
        if outlet and self._swaps and self._swaps[0].at <= self._now_s:
            swap = self._swaps.popleft()
            self._resistance, self.lung.compliance = swap.resistance, swap.compliance
        if "stuck-inlet" not in faults:
            self._opening += -math.expm1(-dt_s / settings.lag) * (inlet - self._opening)
        opening = min(max(0.0, self._opening + settings.curve_shift), 1.0)
        flow_lps = (
            0.0 if "lost-supply" in faults else settings.flow_scale * profile.flow_lps(opening)
        )
        leak = profile.loss + _DISCONNECTED * ("disconnection" in faults)
        if "leak" in faults:
            leak += faults["leak"].leak_l_per_min / 60 / math.sqrt(20)
        drain = 0.0 if "blocked-outlet" in faults else profile.outlet * outlet**2
        self.lung.resistance = _OCCLUDED_RESISTANCE if "occlusion" in faults else self._resistance
        if profile.loss:  # the fitted rig has no PEEP valve: its outlet opens to the room
            leak, drain = leak + drain, 0.0
        self.lung.step(dt_s, flow_lps, leak, drain, self._peep_cmh2o)
