"""How cars respond to their pilots. The realistic figures are plausible ones, not fitted."""

import numpy as np

from steadyhand.runtime.spaces import Action, Vector

_ON_BOARD_A, _ON_BOARD_SHARES = (16, 24, 32, 48), (0.2, 0.1, 0.5, 0.2)
_SINGLE_PHASE_SHARE = 0.25
_LAGS_S = (1.0, 2.0, 3.0)
_WAKING_S = 10.0
_TAPER_KWH, _TAPER_END_A = 2.0, 4.0
_FULL_WITHIN_KWH = 1e-9


class Cars:
    """One place for a car at each charger. Currents are steady between calls to `respond`."""

    def __init__(self, kv: Vector, *, ideal: bool) -> None:
        self._kv = kv
        self._ideal = ideal
        ports = kv.shape[1]
        self.wanted_kwh = np.zeros(ports)
        self.pilot_a = np.zeros(ports)
        self.due_s = np.full(ports, np.inf)
        """When each car will act on its pilot."""
        self.current_a = np.zeros(ports)
        self.terminals = (kv > 0).astype(float)
        """By terminal and charger: 1 where the car draws."""
        self.kw_per_a = kv.sum(axis=0)
        self._obeyed_a = np.zeros(ports)
        self._on_board_a = np.full(ports, np.inf)
        self._lag_s = np.zeros(ports)

    def plug_in(self, port: int, need_kwh: float, now_s: float, rng: np.random.Generator) -> None:
        self.wanted_kwh[port] = need_kwh
        if self._ideal:
            return
        self._on_board_a[port] = rng.choice(_ON_BOARD_A, p=_ON_BOARD_SHARES)
        self._lag_s[port] = rng.choice(_LAGS_S)
        self.terminals[1:, port] = (self._kv[1:, port] > 0) & (rng.random() >= _SINGLE_PHASE_SHARE)
        self.kw_per_a[port] = self._kv[:, port] @ self.terminals[:, port]
        self._obeyed_a[port], self.due_s[port] = 0, now_s + _WAKING_S

    def signal(self, pilot_a: Action, now_s: float) -> None:
        """Show the cars new pilots. When a car acts, it acts on the latest."""
        if not self._ideal:
            due_s = now_s + np.where(self._obeyed_a > 0, self._lag_s, _WAKING_S)
            np.copyto(self.due_s, np.minimum(self.due_s, due_s), where=pilot_a != self.pilot_a)
        self.pilot_a = pilot_a

    def respond(self, now_s: float) -> None:
        current_a = self.pilot_a
        if not self._ideal:
            due = self.due_s <= now_s + 1e-9
            self._obeyed_a[due], self.due_s[due] = self.pilot_a[due], np.inf
            taper = np.minimum(self.wanted_kwh / _TAPER_KWH, 1)
            able_a = np.maximum(np.minimum(self._on_board_a, 80) * taper, _TAPER_END_A)
            current_a = np.minimum(self._obeyed_a, able_a)
        self.current_a = current_a * (self.wanted_kwh > _FULL_WITHIN_KWH)

    def charge(self, hours: float) -> Vector:
        """Return the energy that each car takes."""
        step_kwh: Vector = np.minimum(self.current_a * self.kw_per_a * hours, self.wanted_kwh)
        self.wanted_kwh -= step_kwh
        return step_kwh
