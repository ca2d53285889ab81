"""A linear model of a site or a recording, with its error on data that it has not seen."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.online.identification import from_outputs, from_states
from steadyhand.plugins.plants.linear.model import spectral_radius
from steadyhand.plugins.studies.identify.log import Log, Question, Steps, excited, recorded
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Layout, Vector

_HELD_OUT = 0.25
_STEPS_PER_UNKNOWN = 20
_BLOCKS = 10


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
    delay: int
    standard_error: dict[str, float]
    """The largest of any entry of a, and of b. Empty for a model from outputs."""

    def section(self) -> str:
        state = ", ".join(self.fields) + f" and {self.delay} past inputs" * bool(self.delay)
        doubts = " and ".join(f"{v:.2g} in {k}" for k, v in self.standard_error.items())
        lines = [
            f"# Of {state}, by {self.method} on {self.fitted_steps} steps.",
            f"# On {self.held_out_steps} held-out steps, RMS error: {_figures(self.error)}",
            f"# With no model: {_figures(self.naive_error)}. Both include the disturbance.",
            *[f"# Entries have a standard error of up to {doubts}."] * bool(doubts),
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
    during: str | None = None,
    delay: int = 0,
    order: int | None = None,
    duration: str | None = None,
    amplitude: float | None = None,
    live: bool = False,
) -> Identified:
    """Fit x' = A·x + B·u to the first three quarters of the steps, and try it on the rest.

    Args:
        source: A recording's path, or a site to excite.
        fields: What to model, as `field` or `field.part`. Default: `state`, or else `output`.
        inputs: Parts of the action. Default: all. The rest stay with the controller.
        during: A field. Only steps in which it is not zero are used.
        delay: How many past inputs to add to the state, for a plant that responds late.
        order: How many states lie behind the fields, if those are only outputs.
        duration: How long to excite the site. Default: 4,000 ticks.
        amplitude: Of the excitation. Default: 5% of each input's range, and at most 1.
        live: Excite the site's devices, on the wall clock, and not its simulator.
    """
    if order and (during or delay):
        message = "it needs unbroken steps, and finds any delay itself. Drop --while and --delay."
        raise InputError(Problem("--order", message))
    question = Question(fields, inputs, during, delay)
    if isinstance(source, Site):
        log = Log(question, Layout([source.plant.action.field]), source.plant.observation)
    else:
        log = recorded(source, question)
    if log.fields == ["output"] and not order:
        raise InputError(Problem("--order", "this plant shows only outputs. Say how many states."))
    if isinstance(source, Site):
        excited(source, log, seconds_in(duration), amplitude, live=live)
    return _fitted(log.steps(), log.fields, order, delay)


def _fitted(steps: Steps, fields: Sequence[str], order: int | None, delay: int) -> Identified:
    least = _STEPS_PER_UNKNOWN * (
        (4 * order if order else steps.measured.shape[1]) + steps.inputs.shape[1]
    )
    if len(steps) < least:
        message = f"there are {len(steps)} usable steps, and this needs {least}. Give a longer run."
        raise InputError(Problem("", message))
    cut = round((1 - _HELD_OUT) * len(steps))
    try:
        matrices, predicted = _model(steps.part(slice(cut)), steps, order)
        doubts = {} if order else _standard_errors(steps.part(slice(cut)))
    except ValueError as cause:
        remedy = "Excite the site with `identify SITE`, or choose with --state and --input."
        raise InputError(Problem("", f"no model can be told: {cause}. {remedy}")) from None
    misses = steps.following - predicted
    naive = steps.following - (steps.following[:cut].mean(axis=0) if order else steps.measured)
    measured = steps.measured.shape[1] - delay * steps.inputs.shape[1]
    error, naive_error = (
        np.sqrt((each[cut:, :measured] ** 2).mean(axis=0))
        for each in (misses - misses[:cut].mean(axis=0), naive)
    )
    if not ((error / naive_error.clip(1e-300)) ** 2).mean() < 1:
        raise InputError(
            Problem(
                "",
                f"the model that fits is no better than none: its held-out error is "
                f"{_figures(error.tolist())}, against {_figures(naive_error.tolist())}. Excite the "
                "plant more, or say more of it with --state, --delay or --while.",
            )
        )
    for matrix in matrices.values() if delay else ():
        matrix[measured:] = matrix[measured:].round() + 0.0  # they only pass the inputs along
    numbers = matrices | {
        "input_low": steps.inputs.min(axis=0),
        "input_high": steps.inputs.max(axis=0),
    }
    plant = {"use": "linear", **{name: value.tolist() for name, value in numbers.items()}}
    method = "least squares" if steps.excitation is None else "random excitation"
    return Identified(
        plant,
        fields,
        method,
        cut,
        len(steps) - cut,
        error.tolist(),
        naive_error.tolist(),
        delay,
        doubts,
    )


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


def _standard_errors(steps: Steps) -> dict[str, float]:
    """The jackknife, over blocks, since disturbances may be correlated in time."""
    blocks = np.arange(len(steps)) * _BLOCKS // len(steps)
    parts = (steps.part(blocks != left_out) for left_out in range(_BLOCKS))
    fits = [from_states(p.measured, p.inputs, p.following, p.excitation) for p in parts]
    return {
        name: float(np.sqrt((_BLOCKS - 1) * np.var(matrices, axis=0).max()))
        for name, matrices in zip("ab", zip(*fits, strict=True), strict=True)
    }
