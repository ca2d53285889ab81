"""docs/benchmarks.md, which is also the only store of the figures that it shows."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed import LONG

PAGE = Path(__file__).parent.parent / "docs/benchmarks.md"

_HEAD = f"""\
# Benchmarks

`make bench` measures these figures and writes this page, in under 20 minutes on two idle cores.
Each peer runs beside Steadyhand in the same run, unless its method says otherwise. Both get one
BLAS thread. Devices are emulated: nothing here has met real hardware. Results on cost and safety
are on each topic's page.

| command | does |
|---|---|
| `make bench` | Runs all but the long ones ({", ".join(f"`{name}`" for name in LONG)}) |
| `make bench ONLY="gpc memory"` | Runs those, and replaces their rows alone |
| `python -m benchmarks gpc --print` | Leaves this page alone. `--quick` also shortens the run |

A benchmark that fails keeps its last figures. Some need `cyclictest` (Debian's rt-tests),
`mosquitto`, the right to FIFO priority, or the public data at `STEADYHAND_DATA`.

## Figures

A target is on the ratio where there is one. Under "≥" the ratio says how many times faster
Steadyhand is; under "≤" it is Steadyhand's figure over the other. Ten times the job may take 11
times the time or memory, which leaves a tenth for noise.

| method | figure | Steadyhand | beside it | ratio | target | met |
|---|---|---|---|---|---|---|
"""


@dataclass(frozen=True)
class Result:
    rows: list[list[str]]
    conditions: str
    """When it was measured, and on what."""


def read(page):
    """Return the results on a page, by benchmark."""
    text = page.read_text() if page.exists() else ""
    results = {}
    for name, conditions in re.findall(r"^### (\w+)\n.*?^\*Measured (.*?)\.\*$", text, re.M | re.S):
        lines = re.findall(rf"^\| \[{name}\]\(#{name}\) \|(.*)\|$", text, re.M)
        rows = [[cell.strip() for cell in line.split("|")] for line in lines]
        results[name] = Result(rows, conditions)
    return results


def write(page, results, methods):
    """Write the results of the benchmarks that `methods` describes, and drop any others."""
    kept = {name: results[name] for name in methods if name in results}
    table = "".join(
        f"| [{name}](#{name}) | {' | '.join(row)} |\n"
        for name, result in kept.items()
        for row in result.rows
    )
    sections = "".join(
        f"\n### {name}\n\n{methods[name]}\n\n*Measured {result.conditions}.*\n"
        for name, result in kept.items()
    )
    page.write_text(f"{_HEAD}{table}\n## Methods\n{sections}")
