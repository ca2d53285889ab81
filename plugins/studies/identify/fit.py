"""A linear model of a site or a recording, with its error on data that it has not seen."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.online.identification import from_outputs, from_states
from steadyhand.plugins.plants.linear.model import spectral_radius
from steadyhand.plugins.studies.identify.log import Log, Steps, excited, recorded
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Layout, Vector

_HELD_OUT = 0.25
_STEPS_PER_UNKNOWN = 20


@dataclass(frozen=True, slots=True)
class Identified:
    plant: dict[str, object]
    """The keys of a `[plant]` section."""
    fields: Sequence[str]
    method: str
    fitted_steps: int
    held_out_steps: int
    error: list[float]
    """Root mean square, for each measured value. It includes the disturbance."""
    naive_error: list[float]
    """That of guessing no change; or, for a model from outputs, of guessing the mean."""

    def section(self) -> str:
        lines = [
            f"# Of {', '.join(self.fields)}, by {self.method} on {self.fitted_steps} steps.",
            f"# On {self.held_out_steps} held-out steps, RMS error: {_figures(self.error)}",
            f"# With no model: {_figures(self.naive_error)}. Both include the disturbance.",
            "# The input limits are the extremes that were applied. Check them, and set q and r.",
            "[plant]",
        ]
        return "\n".join([*lines, *(f"{k} = {json.dumps(v)}" for k, v in self.plant.items()), ""])


def _figures(values: list[float]) -> str:
    return ", ".join(f"{value:.3g}" for value in values)


def identify(
    source: Site | str | os.PathLike[str],
    *,
    fields: Sequence[str] = (),
    inputs: Sequence[str] = (),
    order: int | None = None,
    duration: str | None = None,
    amplitude: float | None = None,
    live: bool = False,
) -> Identified:
    """Fit x' = A·x + B·u to the first three quarters of the steps, and try it on the rest.

    Args:
        source: A recording's path, or a site to excite.
        fields: What to model, as `field` or `field.part`. Default: `state`, or else `output`.
        inputs: Parts of the action. Default: all.
        order: How many states lie behind the fields, if those are only outputs.
        duration: How long to excite the site. Default: 4,000 ticks.
        amplitude: Of the excitation. Default: 5% of each input's range, and at most 1.
        live: Excite the site's devices, on the wall clock, and not its simulator.
    """
    if isinstance(source, Site):
        log = Log(fields, inputs, Layout([source.plant.action.field]), source.plant.observation)
    else:
        log = recorded(source, fields, inputs)
    if log.fields == ["output"] and not order:
        raise InputError(Problem("--order", "this plant shows only outputs. Say how many states."))
    if isinstance(source, Site):
        excited(source, log, seconds_in(duration), amplitude, live=live)
    return _fitted(log.steps(), log.fields, order)


def _fitted(steps: Steps, fields: Sequence[str], order: int | None) -> Identified:
    least = _STEPS_PER_UNKNOWN * (
        (4 * order if order else steps.measured.shape[1]) + steps.inputs.shape[1]
    )
    if len(steps) < least:
        message = f"there are {len(steps)} usable steps, and this needs {least}. Give a longer run."
        raise InputError(Problem("", message))
    cut = round((1 - _HELD_OUT) * len(steps))
    try:
        matrices, predicted = _model(steps.part(slice(cut)), steps, order)
    except ValueError as error:
        remedy = "Excite the site with `identify SITE`, or choose with --state and --input."
        raise InputError(Problem("", f"no model can be told: {error}. {remedy}")) from None
    misses = steps.following - predicted
    naive = steps.following - (steps.following[:cut].mean(axis=0) if order else steps.measured)
    errors = (
        np.sqrt((each[cut:] ** 2).mean(axis=0)).tolist()
        for each in (misses - misses[:cut].mean(axis=0), naive)
    )
    numbers = matrices | {
        "input_low": steps.inputs.min(axis=0),
        "input_high": steps.inputs.max(axis=0),
    }
    plant = {"use": "linear", **{name: value.tolist() for name, value in numbers.items()}}
    method = "least squares" if steps.excitation is None else "random excitation"
    return Identified(plant, fields, method, cut, len(steps) - cut, *errors)


def _model(fitted: Steps, steps: Steps, order: int | None) -> tuple[dict[str, Vector], Vector]:
    """Return the matrices, and what they predict: one step ahead, or else from the inputs alone."""
    if not order:
        a, b = from_states(fitted.measured, fitted.inputs, fitted.following, fitted.excitation)
        return {"a": a, "b": b}, steps.measured @ a.T + steps.inputs @ b.T
    a, b, c = from_outputs(fitted.inputs, fitted.following, fitted.excitation, order)
    if spectral_radius(a) >= 1:
        raise ValueError("the one that fits is unstable, which a lower --order may mend")
    state, predicted = np.zeros(order), np.empty_like(steps.following)
    for row, action in enumerate(steps.inputs):
        state = a @ state + b @ action
        predicted[row] = c @ state
    return {"a": a, "b": b, "c": c}, predicted
