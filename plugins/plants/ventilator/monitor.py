"""The rig's alarms. Some latch it in the safe state; the rest only warn.

Thresholds follow those of the People's Ventilator Project.
"""

from enum import IntEnum, IntFlag, auto

from steadyhand.plugins.plants.ventilator.settings import VentilatorSettings
from steadyhand.plugins.plants.ventilator.state import State

_HIGH_SHARE = 1.15
_HIGH_FOR_S = 0.1
_SILENT_FOR_S = 0.085  # so that the outlet is open by 100 ms
_STUCK_FOR_S = 5.0
_LOW_SHARE = 0.9
_PEEP_SHARE = 0.15
_OPEN_AIR_CMH2O = 2.0
_OPEN_AIR_ML = 100.0  # no connected lung takes this much and stays under that pressure


class Latch(IntEnum):
    LIMIT = auto()
    HIGH = auto()
    SILENT = auto()
    STUCK = auto()


class Warn(IntFlag):
    LOW_PRESSURE = auto()
    LOW_VOLUME = auto()
    HIGH_VOLUME = auto()
    DISCONNECTION = auto()
    PEEP = auto()


_HELD = " The rig is vented until a restart."
_BLOCKED = "Look for a blockage, a stuck inlet or a lung outside the declared bounds."
_LATCHES = {
    Latch.LIMIT: ("high pressure", f"the limit was passed. {_BLOCKED}"),
    Latch.HIGH: ("high pressure", f"well over PIP for 0.1 s. {_BLOCKED}"),
    Latch.SILENT: ("sensor", "no plausible reading for 0.1 s. Check the sensor and the cable."),
    Latch.STUCK: ("sensor", "stuck at one reading for 5 s. Check the sensor and its tube."),
}
_WARNINGS = {
    Warn.LOW_PRESSURE: ("low pressure", "the last breath fell 10% short of PIP. Check the supply."),
    Warn.LOW_VOLUME: ("volume", "the last breath was too small. Look for a blockage."),
    Warn.HIGH_VOLUME: ("volume", "the last breath was too large. Look for a leak."),
    Warn.DISCONNECTION: ("disconnection", "flow builds no pressure. Check the hoses and supply."),
    Warn.PEEP: ("PEEP", "expiration ended 15% off PEEP. Check the outlet, and look for a leak."),
}


class Monitor:
    def __init__(self, settings: VentilatorSettings) -> None:
        self._settings = settings
        # What the guard allows must not latch, or an advisor could stop the rig.
        allowed = settings.pip_cmh2o + settings.overshoot_cmh2o + settings.noise_margin_cmh2o
        self._high_cmh2o = max(_HIGH_SHARE * settings.pip_cmh2o, allowed)

    def watch(self, state: State, elapsed_s: float) -> None:
        """Latch on what this tick shows."""
        if state.fresh:
            state.silent_s = 0
            high = state.pressure_cmh2o > self._high_cmh2o
            state.high_s = state.high_s + elapsed_s if high else 0
        elif state.silent_s >= 0:
            state.silent_s += elapsed_s
        state.latch = state.latch or self._cause(state)

    def end_inspiration(self, state: State) -> None:
        least_ml, most_ml = self._settings.tidal_volume_ml
        disconnected = state.volume_ml > _OPEN_AIR_ML and state.pressure_cmh2o < _OPEN_AIR_CMH2O
        state.warnings = (
            int(state.warnings) & Warn.PEEP
            | Warn.LOW_PRESSURE * (state.peak_cmh2o < _LOW_SHARE * self._settings.pip_cmh2o)
            | Warn.LOW_VOLUME * (state.volume_ml < least_ml)
            | Warn.HIGH_VOLUME * (state.volume_ml > most_ml)
            | Warn.DISCONNECTION * disconnected
        )

    def end_expiration(self, state: State) -> None:
        peep = self._settings.peep_cmh2o
        tolerance = max(_PEEP_SHARE * peep, self._settings.noise_margin_cmh2o)
        off = abs(state.pressure_cmh2o - peep) > tolerance
        state.warnings = int(state.warnings) & ~Warn.PEEP | Warn.PEEP * off

    def _cause(self, state: State) -> float:
        if state.pressure_cmh2o > self._settings.limit_cmh2o:
            return Latch.LIMIT
        if state.high_s > _HIGH_FOR_S:
            return Latch.HIGH
        if state.silent_s > _SILENT_FOR_S:
            return Latch.SILENT
        return Latch.STUCK if state.unchanged_s > _STUCK_FOR_S else 0


def alarms(state: State) -> dict[str, str]:
    if state.latch:
        name, message = _LATCHES[Latch(int(state.latch))]
        return {name: message + _HELD}
    if state.silent_s < 0:
        return {"sensor": "no reading yet, so the rig is vented. Check the cable."}
    return dict(_WARNINGS[each] for each in Warn(int(state.warnings))) if state.warnings else {}
