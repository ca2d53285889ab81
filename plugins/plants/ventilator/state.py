"""What a ventilator's observation holds, and its form as a vector."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Self

import numpy as np

from steadyhand.plugins.plants.ventilator.valve import SEGMENTS, Drive
from steadyhand.runtime.spaces import Field, Layout, Observation


def _value(unit: str, description: str, initial: float = 0.0) -> float:
    return field(default=initial, metadata={"unit": unit, "description": description})


@dataclass(slots=True)
class State:
    pressure_cmh2o: float = _value("cmH2O", "Airway pressure at the latest sample.")
    target_cmh2o: float = _value("cmH2O", "The waveform.")
    flow_lps: float = _value("L/s", "Inlet flow at that sample, from the nominal valve model.")
    volume_ml: float = _value("mL", "That flow, summed over this breath.")
    inlet_ceiling: float = _value("", "The widest inlet that the guard allows now.")
    inspiring: float = _value("", "1 while the inlet may be driven.")
    breath: float = _value("", "The number of this breath, from 0.", -1)
    step: float = _value("", "Ticks since this breath's inspiration began; negative just before.")
    error_cmh2o: float = _value("cmH2O", "This breath's score so far.")
    peak_cmh2o: float = _value("cmH2O", "This breath's highest reading.")
    delay_s: float = _value("s", "The usual time from a sample until its command takes effect.")
    fresh: float = _value("", "1 if a new sample came for this tick.")
    sealed: float = _value("", "1 if the outlet was surely shut at the sample.")
    latch: float = _value("", "Why the rig is held safe until a restart; 0 if it is not.")
    warnings: float = _value("", "One bit for each alarm that does not stop the rig.")
    high_s: float = _value("s", "How long pressure has been too high.")
    silent_s: float = _value("s", "How long samples have been missing; -1 before the first.", -1)
    unchanged_s: float = _value("s", "How long the reading has stayed exactly the same.")
    unseen_ml: float = _value("mL", "Volume delivered since the reading last changed.")
    seen_flow_lps: float = _value("L/s", "Flow when the reading last changed.")
    timed: float = _value("", "1 if the rig says when it samples and takes commands.")
    sampled_s: float = _value("s", "The rig's clock at the sample.")
    commanded_s: float = _value("s", "The rig's clock at its last command.", -1)
    outlet: float = _value("", "The outlet's opening in that command.", 1)
    shut_at_s: float = _value("s", "The rig's clock when it last shut the outlet.")

    @classmethod
    def of(cls, observation: Observation) -> Self:
        return cls(*observation.vector[:_SCALARS].tolist())

    def observed(self, drive: Drive, tick: int, time: float) -> Observation:
        return Observation(LAYOUT, np.concatenate([_values(self), drive.table.ravel()]), tick, time)


def drive_of(observation: Observation) -> Drive:
    return Drive(observation.vector[_SCALARS:].reshape(3, SEGMENTS))


_SCALARS = len(fields(State))
_values = attrgetter(*(each.name for each in fields(State)))
_SEGMENT_NAMES = tuple(f"segment-{number}" for number in range(SEGMENTS))

LAYOUT = Layout(
    [
        *(Field(each.name, **each.metadata) for each in fields(State)),
        Field("drive_start_s", "s", "When each stretch of inlet command began.", _SEGMENT_NAMES),
        Field("drive_least", "", "The least that the command was then.", _SEGMENT_NAMES),
        Field("drive_most", "", "The most that it was.", _SEGMENT_NAMES),
    ]
)
