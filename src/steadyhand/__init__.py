"""Run a learned controller on real equipment without trusting it."""

from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.hookspecs import hookimpl
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.site import Site, load
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.templates import init

__all__ = [
    "Action",
    "InputError",
    "Observation",
    "Site",
    "Summary",
    "Transition",
    "hookimpl",
    "init",
    "load",
]
