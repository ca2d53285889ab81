"""The hooks through which a package offers plugins, under the entry-point group `steadyhand`.

Hooks are called once, at start. Each returns names and import strings (`package.module:Object`),
so that only what a site uses is ever imported.
"""

import pluggy

hookspec = pluggy.HookspecMarker("steadyhand")
hookimpl = pluggy.HookimplMarker("steadyhand")

Offers = dict[str, str]


@hookspec
def steadyhand_plants() -> Offers | None:
    """Offer `Plant` classes."""


@hookspec
def steadyhand_controllers() -> Offers | None:
    """Offer `Policy` classes that may be trusted. Each can also serve as an advisor."""


@hookspec
def steadyhand_advisors() -> Offers | None:
    """Offer `Policy` classes that are only ever imported in a process of their own."""


@hookspec
def steadyhand_combiners() -> Offers | None:
    """Offer `Combiner` classes."""


@hookspec
def steadyhand_simulators() -> Offers | None:
    """Offer `Simulator` classes, each under the name of its plant."""


@hookspec
def steadyhand_drivers() -> Offers | None:
    """Offer `Driver` classes, which a device picks with `driver`."""


@hookspec
def steadyhand_profiles() -> Offers | None:
    """Offer device profiles, each as `package:path/to/file.toml`."""


@hookspec
def steadyhand_emulators() -> Offers | None:
    """Offer, under a driver's name, what stands in for its devices in `sim --wire`.

    It is called with the `Site` and its `Simulator`, and returns running `Equipment`, which may
    be `Fallible`. For `serve` and for `emulated = true` it needs `serve(site, simulator, names)`,
    which returns a context manager that serves those devices, or all, on the wall clock.
    """


@hookspec
def steadyhand_sinks() -> Offers | None:
    """Offer `Sink` classes, each of which runs in a process of its own."""


@hookspec
def steadyhand_templates() -> Offers | None:
    """Offer site files for `init`, each as `package:path/to/file.toml`."""


@hookspec
def steadyhand_commands() -> Offers | None:
    """Offer click commands."""
