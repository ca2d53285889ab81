"""The registers of a GX device's system service.

The grid setpoint at 2716 is held in RAM, from Venus OS 3.50. Its twin at 2700 wears the flash,
and neither that nor any other stored register is ever written.
"""

from typing import Any

from steadyhand.hal.profiles.model import Profile

PV = [f"pv_{number}_w" for number in range(9)]
"""Coupled to AC on the output, the input and a generator, by line."""
LOADS = [f"load_l{line}_w" for line in (1, 2, 3)]
GRIDS = [f"grid_l{line}_w" for line in (1, 2, 3)]
EXTERNAL_CONTROL = 3

_POINTS: dict[str, Any] = {
    **{name: {"address": 808 + at} for at, name in enumerate(PV + LOADS)},
    **{name: {"address": 820 + at, "type": "i16"} for at, name in enumerate(GRIDS)},
    "charge_pct": {"address": 843, "range": (0, 100), "required": True},
    "dc_pv_w": {"address": 850},
    "setpoint_w": {"address": 2716, "type": "i32", "required": True},
    "ess_mode": {"address": 2902, "every": "10s", "typical": 1},
}
SYSTEM = Profile.model_validate(
    {
        "title": "Victron GX",
        "unit": 100,
        "points": _POINTS,
        "writes": {"setpoint_w": {"address": 2716, "type": "i32", "value": "command"}},
    }
)
