"""Runs the examples in docs/plugins.md. `.ci/plugins` runs those that install a package."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs/plugins.md").read_text()


def test_the_guides_examples_run(tmp_path, command):
    *policies, tests = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    (tmp_path / "mine.py").write_text("\n".join(policies))
    (tmp_path / "test_mine.py").write_text(tests + "    slowness = 1000\n")
    for line in re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)[0].splitlines():
        result = command(*shlex.split(line)[1:])
        assert result.returncode == 0, result.stderr
    line = [sys.executable, "-m", "pytest", "--quiet"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
