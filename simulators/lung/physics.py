"""One compartment behind a resistance, fed by a lagging valve and drained through orifices.

The fitted profile's numbers come from RespiraWorks' test-lung recordings of 2020-07-01. The
high-flow profile keeps its lag and resistance, and takes deluca's valve curve; it was not fitted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Profile:
    """Outflow is a conductance times the root of the pressure across it."""

    flow_lps: Callable[[float], float]
    loss: float
    """The conductance to the room with the outlet shut."""
    outlet: float
    """The conductance that the open outlet adds."""


PROFILES = {
    "fitted": Profile(lambda opening: 0.79 * opening**0.58, loss=0.069, outlet=0.40),
    "high-flow": Profile(
        lambda opening: min(1.72, 1 + math.tanh(9 * opening - 3.9)), loss=0.0, outlet=0.2
    ),
}


@dataclass(slots=True)
class Lung:
    """Resistance is the dial's, in cmH2O/(L/s), and compliance is in mL/cmH2O."""

    resistance: float
    compliance: float
    inner_cmh2o: float
    airway_cmh2o: float

    def step(self, dt_s: float, flow_lps: float, leak: float, outlet: float, peep: float) -> None:
        """Take an implicit step, with a leak to the room and an outlet behind a PEEP valve."""
        stiffness = dt_s * 1000 / self.compliance
        impedance = 3.0 + 0.63 * self.resistance + stiffness
        undrained = self.inner_cmh2o + impedance * flow_lps
        leaking = _drained(undrained, impedance * leak)
        self.airway_cmh2o = leaking
        if outlet and leaking > peep:
            self.airway_cmh2o = peep + _drained(leaking - peep, impedance * outlet)
        self.inner_cmh2o += stiffness * (self.airway_cmh2o - self.inner_cmh2o) / impedance


def _drained(pressure: float, drop: float) -> float:
    """Solve p = pressure − drop·√p."""
    return ((math.sqrt(drop * drop + 4 * pressure) - drop) / 2) ** 2 if drop else pressure
