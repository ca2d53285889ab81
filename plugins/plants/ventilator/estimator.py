"""From readings to the observation: what the valves have done, the breath, and the guard."""

import math

from steadyhand.plugins.plants.ventilator.guard import Guard, Lungs, Pulse
from steadyhand.plugins.plants.ventilator.monitor import Monitor
from steadyhand.plugins.plants.ventilator.settings import VentilatorSettings
from steadyhand.plugins.plants.ventilator.state import State, drive_of
from steadyhand.plugins.plants.ventilator.valve import Drive, Valves
from steadyhand.plugins.plants.ventilator.waveform import Waveform
from steadyhand.runtime.expiry import Expiry
from steadyhand.runtime.spaces import Action, Observation, Readings

_PLAUSIBLE_CMH2O = (-5.0, 300.0)
_DELAY_SMOOTHING = 0.1
_SETTLED_IN_LAGS = 15


class Estimator:
    def __init__(self, settings: VentilatorSettings, period_s: float, expiry: Expiry) -> None:
        self.waveform = Waveform(settings, period_s)
        self.valve = Valves.nominal(settings.valve)
        least, most = map(settings.lung.seen, settings.lung.resistance)
        self.lungs = Lungs(least, most, 1000 / settings.lung.least_compliance)
        self._settings = settings
        self._period_s = period_s
        self._expiry = expiry
        self._guard = Guard(Valves.declared(settings.valve), period_s)
        self._monitor = Monitor(settings)

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        state = State.of(previous) if previous else State()
        drive = drive_of(previous) if previous else Drive.shut()
        ticks = readings.tick - previous.tick if previous else 1
        pressure, sampled_s, commanded_s, inlet, outlet = readings.vector.tolist()
        self._follow_breath(state, readings.tick)

        if math.isfinite(sampled_s + commanded_s + inlet + outlet):
            state.timed, doubt_s = 1, 0.0
        elif state.timed:
            sampled_s = state.sampled_s
        else:
            sampled_s, doubt_s = readings.tick * self._period_s, self._expiry.link_delay_s
            commanded_s, (inlet, outlet) = sampled_s - ticks * self._period_s, applied.tolist()
        state.fresh = 0
        if sampled_s != state.sampled_s or previous is None:
            # A clock that went back has restarted, and so has the rig.
            elapsed_s = sampled_s - state.sampled_s if sampled_s >= state.sampled_s else 1.0
            drive = drive.aged(elapsed_s)
            if commanded_s != state.commanded_s:
                first_s = commanded_s - sampled_s
                drive = drive.commanded(inlet, first_s, first_s + doubt_s, self._expiry.validity_s)
                self._note_command(state, commanded_s, doubt_s, outlet)
            state.sampled_s = sampled_s
            self._take_sample(state, drive, pressure, elapsed_s)

        self._monitor.watch(state, min(ticks, 2) * self._period_s)
        self._score(state, ticks)
        may_flow = state.inspiring and state.fresh and state.sealed and not state.latch
        state.inlet_ceiling = self._ceiling(state, drive) if may_flow else 0.0
        return state.observed(drive, readings.tick, readings.time)

    def _follow_breath(self, state: State, tick: int) -> None:
        breath, step = self.waveform.place(tick)
        inspiring = 0 <= step < self.waveform.inspiration
        if state.inspiring and not inspiring:
            self._monitor.end_inspiration(state)
        if breath != state.breath:
            if state.breath >= 0 and state.outlet:
                self._monitor.end_expiration(state)
            state.volume_ml = state.error_cmh2o = state.peak_cmh2o = 0
        state.breath, state.step, state.inspiring = breath, step, inspiring
        state.target_cmh2o = self.waveform.target_cmh2o(step)

    def _note_command(self, state: State, at_s: float, doubt_s: float, outlet: float) -> None:
        delay_s = min(max(0.0, at_s + doubt_s / 2 - state.sampled_s), self._expiry.link_delay_s)
        state.delay_s += _DELAY_SMOOTHING * (delay_s - state.delay_s)
        if state.outlet or not 0 <= at_s - state.commanded_s < self._expiry.timeout_s - doubt_s:
            state.shut_at_s = at_s + doubt_s
        state.commanded_s, state.outlet = at_s, outlet

    def _take_sample(self, state: State, drive: Drive, pressure: float, elapsed_s: float) -> None:
        settled = drive.lapse_s < -_SETTLED_IN_LAGS * self._settings.valve.lag[1]
        state.flow_lps = 0.0 if settled else self.valve.likely_flow_lps(drive)
        delivered_ml = 1000 * state.flow_lps * elapsed_s
        state.volume_ml += delivered_ml
        state.unseen_ml += delivered_ml
        state.sealed = (
            not state.outlet
            and state.sampled_s - state.shut_at_s > self._settings.valve.delay[1] + 1e-6
            and state.sampled_s - state.commanded_s < self._expiry.timeout_s
        )
        state.fresh = _PLAUSIBLE_CMH2O[0] <= pressure <= _PLAUSIBLE_CMH2O[1]
        if state.fresh and pressure == state.pressure_cmh2o:
            state.unchanged_s += min(elapsed_s, self._expiry.timeout_s)
        elif state.fresh:
            state.pressure_cmh2o, state.seen_flow_lps = pressure, state.flow_lps
            state.unchanged_s = state.unseen_ml = 0

    def _score(self, state: State, ticks: int) -> None:
        """A sample stands for the scored steps that were skipped before it."""
        scored = self.waveform.scored
        steps = min(state.step + 1, scored) - max(state.step + 1 - ticks, 0)
        if steps > 0:
            error = abs(state.pressure_cmh2o - self.waveform.pip_cmh2o)
            state.error_cmh2o += error * steps / scored
        if state.inspiring:
            state.peak_cmh2o = max(state.peak_cmh2o, state.pressure_cmh2o)

    def _ceiling(self, state: State, drive: Drive) -> float:
        """PIP plus the overshoot holds if the next tick is on time; the limit holds regardless."""
        settings, expiry = self._settings, self._expiry
        # A reading that has not moved may be frozen, so the worst lung is assumed ever since.
        unseen = self.lungs.most_elastance * state.unseen_ml / 1000
        unseen += self.lungs.most_resistance * max(0.0, state.flow_lps - state.seen_flow_lps)
        pressure = state.pressure_cmh2o + settings.noise_margin_cmh2o + unseen
        soft = settings.pip_cmh2o + settings.overshoot_cmh2o - pressure
        arrivals_s = (0.0, min(max(0.0, drive.lapse_s), expiry.link_delay_s), expiry.link_delay_s)
        pulses = [
            Pulse(state.delay_s, self._period_s, soft),
            *(Pulse(at, expiry.validity_s, settings.limit_cmh2o - pressure) for at in arrivals_s),
        ]
        return self._guard.ceiling(drive, self.lungs, pulses)
