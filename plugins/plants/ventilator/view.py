"""What a ventilator test rig shows to people."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from steadyhand.runtime.spaces import Observation, Readings
from steadyhand.runtime.view import Load, View


class RigView(View):
    shown = MappingProxyType(
        {
            "pressure_cmh2o": "Pressure",
            "target_cmh2o": "Target",
            "flow_lps": "Modelled flow",
            "volume_ml": "Modelled volume",
        }
    )

    def __init__(self, limit_cmh2o: float) -> None:
        self._limit_cmh2o = limit_cmh2o

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        pressure = float(observation["pressure_cmh2o"]) if observation["fresh"] else math.nan
        return [Load("test lung pressure", pressure, self._limit_cmh2o, "cmH2O")]

    def states(self, observation: Observation) -> Mapping[str, str]:
        if observation["latch"]:
            return {"inlet": "held shut", "outlet": "held open"}
        return {
            "inlet": "driven" if observation["inspiring"] else "shut",
            "outlet": "open" if observation["outlet"] else "shut",
        }
