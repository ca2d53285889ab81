"""Finds a site's emulated devices and hands them the faults that it schedules."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from steadyhand.runtime import registry
from steadyhand.runtime.contracts import Driver, Equipment, Simulator
from steadyhand.runtime.equipment import Devices
from steadyhand.runtime.faults import Fallible, Fault
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.runtime.spaces import Action

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site


class PartlyEmulated(Devices):
    """Drivers, some of whose devices this process serves."""

    def __init__(self, drivers: Sequence[Driver], served: object, cleanup: ExitStack) -> None:
        super().__init__(drivers)
        self.served = served
        self._cleanup = cleanup

    def close(self, safe: Action) -> None:
        with self._cleanup:
            super().close(safe)


def can_emulate(site: "Site", simulator: Simulator) -> bool:
    return all(
        driver in registry.names("emulator") for driver in site.drivers or [simulator.driver]
    )


def emulator_of(site: "Site", simulator: Simulator, purpose: str) -> Any:
    if not can_emulate(site, simulator):
        message = (
            "this site's devices have no emulation. Use its simulator alone, with plain `sim`."
        )
        raise InputError(Problem(purpose, message, str(site.path)))
    return registry.find(next(iter(site.drivers), simulator.driver or ""), "emulator").load()


def wire_devices(site: "Site", simulator: Simulator) -> Equipment:
    """Return the site's drivers, connected to emulated devices that run on the loop's time."""
    equipment: Equipment = emulator_of(site, simulator, "--wire")(site, simulator)
    try:
        _schedule(site, equipment, site.faults)
    except BaseException:
        equipment.close(site.plant.safe(None))
        raise
    return equipment


def serve_devices(
    site: "Site", simulator: Simulator, names: Collection[str] = ()
) -> AbstractContextManager[object]:
    """Serve the named devices, or all, at their addresses and on the wall clock."""
    emulator = emulator_of(site, simulator, "devices")
    if not hasattr(emulator, "serve"):
        message = "this site's devices cannot be served. Use `sim --wire`."
        raise InputError(Problem("devices", message, str(site.path)))
    for name in names:
        if name not in site.device_names:
            hint = suggest(name, site.device_names)
            raise InputError(Problem("devices", f"none is named {name!r}. {hint}", str(site.path)))
    served: AbstractContextManager[object] = emulator.serve(site, simulator, names)
    try:
        _schedule(site, served, (f for f in site.faults if not names or f.device in names))
    except BaseException:
        served.__exit__(None, None, None)
        raise
    return served


def _schedule(site: "Site", target: object, faults: Iterable[Fault]) -> None:
    for fault in (fault for fault in faults if fault.device):
        if not isinstance(target, Fallible):
            message = "this site's emulated devices act out no faults. Remove them."
            raise InputError(Problem("faults", message, str(site.path)))
        try:
            target.inject(fault)
        except InputError as error:
            raise InputError(*(p.under("faults", str(site.path)) for p in error.problems)) from None
