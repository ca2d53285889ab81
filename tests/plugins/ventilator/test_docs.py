import re
import tomllib
from pathlib import Path

from benchmarks.lungs import rig

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_example_controller_ventilates(tmp_path):
    (tmp_path / "mine.py").write_text(blocks("ventilator.md", "python")[0])
    summary = rig(controller=f"{tmp_path}/mine.py:Mine", advisors=[]).simulate("1.1s")
    assert 20 < summary["plant"]["peak_cmh2o"] <= 27


def test_the_example_devices_drive_an_emulated_rig():
    examples = [tomllib.loads(block) for block in blocks("serial.md", "toml")]
    assert len(examples) == 2
    for example in examples:
        overrides = {"devices": example["devices"], "plant.validity": "30ms"}
        summary = rig(overrides=overrides, advisors=[]).simulate("1.1s", wire=True)
        assert summary["plant"]["peak_cmh2o"] > 20
