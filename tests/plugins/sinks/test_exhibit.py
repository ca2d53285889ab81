"""A stranger's plant, with the view that the manual gives as its example."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from steadyhand.plugins.sinks.exhibit import Exhibit
from steadyhand.runtime.spaces import ActionSpace, Field, Layout, Observation

MANUAL = Path(__file__).parents[3] / "docs/integrations.md"


def test_a_strangers_plant_is_shown_and_a_silent_part_is_noticed():
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], example := {})
    fields = Layout([Field("level_m", "m", ""), Field("flow_l_s", "L/s", "")])
    readings = Layout([Field("speed", "", "", ("pump",))])
    action = ActionSpace(Field("speed", "", "", ("pump",)), np.zeros(1), np.ones(1))
    plant = SimpleNamespace(
        readings=readings, observation=fields, action=action, view=example["TankView"], inputs=tuple
    )
    frame = SimpleNamespace(
        readings=Observation(readings, readings.missing(), 0, 0),
        observation=Observation(fields, np.array([1.5, 3.0]), 0, 0),
        trusted=np.ones(1),
        advice=[],
        applied=np.ones(1),
        alarms={},
    )
    figures = Exhibit(plant, ["pump"]).figures(frame)
    assert figures["values"] == {"level_m": 1.5}
    assert figures["loads"] == [{"name": "overflow", "value": 1.5, "limit": 2.5, "unit": "m"}]
    assert figures["parts"][0]["state"] == "running"
    assert "nothing is heard" in figures["parts"][0]["alarm"]
