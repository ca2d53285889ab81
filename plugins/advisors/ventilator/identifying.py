"""Identifies the lung afresh in each breath, and inverts lung and valve to reach PIP.

It takes resistance R and elastance E at one standard deviation above their estimates, so it is
gentle until it knows the lung, and a swap costs it nothing. With q₁ and p₁ the flow and pressure at
which its command will start to act, it asks for the flow

    q = (R·q₁ + g·(PIP − p₁)) / (R + E·dt)

and then opens no wider than would keep that lung near PIP. It relies on the nominal valve.
"""

import math

import numpy as np

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.ventilator.fit import LungFit
from steadyhand.plugins.plants.ventilator.guard import Guard, Lungs, Pulse
from steadyhand.plugins.plants.ventilator.plant import Ventilator
from steadyhand.plugins.plants.ventilator.state import State, drive_of
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.policies import suited
from steadyhand.runtime.spaces import Action, Observation

_DEVIATIONS = 1.0
_GAIN = 0.9
_OVERSHOOT_CMH2O = 0.8
_LEAST_ELASTANCE = 15.0
_BEYOND_FULL_FLOW = 0.01  # a further opening, so that the flow does reach its greatest


class Identifying(Remembering):
    kept = ("_fit", "_breath")

    def __init__(self, plant: Plant) -> None:
        plant = suited(plant, Ventilator, "the ventilator plant")
        self._plant = plant
        self._period_s = plant.context.period_s
        self._guard = Guard(plant.valve, self._period_s)
        self._fit = LungFit()
        self._breath = -1.0

    def propose(self, observation: Observation) -> Action:
        state = State.of(observation)
        if state.breath != self._breath:
            self._fit, self._breath = LungFit(), state.breath
        if not state.inspiring:
            return self._plant.action.low
        self._fit.add(state)
        drive, lungs = drive_of(observation), self._cautious_lungs()
        valve, period_s = self._plant.valve, self._period_s

        opening = valve.likely_opening(drive, state.delay_s)
        flow = float(valve.flow_lps(opening))
        resistance, elastance = lungs.most_resistance, lungs.most_elastance
        pressure = state.pressure_cmh2o + resistance * (flow - state.flow_lps)
        pressure += elastance * flow * (state.delay_s + valve.delays_s[0])
        wanted = resistance * flow + _GAIN * (state.target_cmh2o - pressure)
        wanted /= resistance + elastance * period_s

        aim = valve.opening_for(wanted) + _BEYOND_FULL_FLOW * (wanted > valve.curve_flow_lps[-1])
        kept = math.exp(-period_s / valve.lags_s[0])
        inlet = (aim - kept * opening) / (1 - kept)
        headroom = state.target_cmh2o + _OVERSHOOT_CMH2O - state.pressure_cmh2o
        ceiling = self._guard.ceiling(drive, lungs, [Pulse(state.delay_s, period_s, headroom)])
        return np.array([max(0.0, min(inlet, ceiling, state.inlet_ceiling)), 0.0])

    def _cautious_lungs(self) -> Lungs:
        lung, declared = self._fit.lung(_DEVIATIONS), self._plant.lungs
        resistance = max(0.7 * declared.least_resistance, lung.resistance)
        resistance = min(resistance, 1.3 * declared.most_resistance)
        elastance = min(max(_LEAST_ELASTANCE, lung.elastance), 1.2 * declared.most_elastance)
        return Lungs(resistance, resistance, elastance)
