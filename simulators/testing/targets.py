"""Starts a test's site on the simulator, over the wire or on a rig, or skips the test."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from steadyhand.runtime.emulation import can_emulate
from steadyhand.runtime.site import Site, load
from steadyhand.simulators.testing.run import Run

_THE_RIGS_OWN = ("plant", "devices")


def start(
    target: str | Path, path: Path, overrides: Mapping[str, Any] | None, choices: Mapping[str, Any]
) -> Run:
    site = load(path, overrides, **choices)
    if isinstance(target, Path):
        return Run(_rig(target, site, overrides or {}, choices), "rig")
    if target == "wire" and not can_emulate(site, site.make_simulator()):
        pytest.skip("this site's devices have no emulation, so it cannot run over the wire")
    if target == "simulator" and any(fault.device for fault in site.faults):
        pytest.skip("this site schedules faults of devices: use --steadyhand-target=wire")
    return Run(site, "wire" if target == "wire" else "simulator")


def _rig(path: Path, site: Site, overrides: Mapping[str, Any], choices: Mapping[str, Any]) -> Site:
    """The rig's file takes the place of the test's. No test may change its limits or wiring."""
    for key in overrides:
        if key.partition(".")[0] in _THE_RIGS_OWN:
            pytest.skip(f"the test sets {key}, and on a rig only the rig's own file may")
    bare = load(path)
    if not bare.drivers:
        pytest.fail(f"{path} lists no [devices], so it is no rig", pytrace=False)
    if bare.plant.action.field != site.plant.action.field:
        parts = ", ".join(site.plant.action.field.parts)
        pytest.skip(f"the test needs another plant than the rig's: {site.name}, with {parts}")
    rig = load(path, overrides, **choices)
    rig.faults = [*rig.faults, *(fault for fault in site.faults if fault not in rig.faults)]
    if real := {fault.device for fault in site.faults if fault.device} - rig.emulated:
        pytest.skip(f"the test schedules faults of {', '.join(sorted(real))}, real on this rig")
    return rig
