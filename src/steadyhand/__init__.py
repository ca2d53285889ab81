"""Run a learned controller on real equipment without trusting it."""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "Action": "spaces",
    "InputError": "problems",
    "Observation": "spaces",
    "Recording": "recording.reader",
    "Site": "site",
    "Summary": "summary",
    "Transition": "contracts",
    "export": "recording.export",
    "hookimpl": "hookspecs",
    "init": "templates",
    "load": "site",
    "replay": "recording.replay",
}

if TYPE_CHECKING:
    from steadyhand.runtime.contracts import Transition as Transition
    from steadyhand.runtime.hookspecs import hookimpl as hookimpl
    from steadyhand.runtime.problems import InputError as InputError
    from steadyhand.runtime.recording.export import export as export
    from steadyhand.runtime.recording.reader import Recording as Recording
    from steadyhand.runtime.recording.replay import replay as replay
    from steadyhand.runtime.site import Site as Site
    from steadyhand.runtime.site import load as load
    from steadyhand.runtime.spaces import Action as Action
    from steadyhand.runtime.spaces import Observation as Observation
    from steadyhand.runtime.summary import Summary as Summary
    from steadyhand.runtime.templates import init as init
else:
    __all__ = list(_HOMES)

    def __getattr__(name):
        """Import a name at its first use, so that `--help` and each child process start quickly."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.runtime.{_HOMES[name]}"), name)

    def __dir__():
        return [*globals(), *_HOMES]
