"""Run a learned controller on real equipment without trusting it."""

from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.hookspecs import hookimpl
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.recording.export import export
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay
from steadyhand.runtime.site import Site, load
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.templates import init

__all__ = [
    "Action",
    "InputError",
    "Observation",
    "Recording",
    "Site",
    "Summary",
    "Transition",
    "export",
    "hookimpl",
    "init",
    "load",
    "replay",
]
