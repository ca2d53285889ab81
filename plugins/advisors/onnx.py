"""Runs an ONNX model as an advisor, on one thread. docs/training.md says what a model needs.

Exporters declare wrong shapes, so the model is judged by running it once.
"""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Section, SiteFile
from steadyhand.runtime.spaces import Action, Observation, Vector

_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}
_FATAL_ONLY = 4


def clock(time: float, zone: ZoneInfo) -> Vector:
    """Return the local hour, with its fraction, and the weekday, with Monday as 0."""
    now = datetime.fromtimestamp(time, zone)
    return np.array([now.hour + now.minute / 60 + now.second / 3600, now.weekday()])


class Onnx:
    class Settings(Section):
        model: SiteFile = Field(description="The .onnx file.")

    q: Callable[[Observation, Action], float]
    """Only if the model has an output named `q`."""

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._plant = plant
        self._path = settings.model
        self._session = _open(settings.model)
        outputs = [output.name for output in self._session.get_outputs()]
        self._action = "action" if "action" in outputs else outputs[0]
        self._inputs = self._bind_inputs()
        notes = self._session.get_modelmeta().custom_metadata_map
        self.discount = float(notes.get("discount", 1))
        self._try_out("q" in outputs)
        if "q" in outputs:
            self.q = self._q

    def propose(self, observation: Observation) -> Action:
        return self._run(self._action, observation, self._plant.action.low).ravel()

    def _q(self, observation: Observation, action: Action) -> float:
        values = self._run("q", observation, action).ravel()
        choice = round(action[0] - self._plant.action.low[0]) if values.size > 1 else 0
        return float(values[min(max(choice, 0), values.size - 1)])

    def _run(self, output: str, observation: Observation, applied: Action) -> Vector:
        values = {"observation": observation.vector, "applied": applied}
        if "clock" in self._inputs:
            values["clock"] = clock(observation.time, self._plant.context.timezone)
        feed: dict[str, Any] = {
            name: values[role].astype(kind).reshape(shape)
            for role, (name, kind, shape) in self._inputs.items()
        }
        return np.asarray(self._session.run([output], feed)[0], dtype=np.float64)

    def _bind_inputs(self) -> dict[str, tuple[str, type, tuple[int, ...]]]:
        """Return, by role, each input's name, type and shape. Any axes but the last are 1."""
        bound: dict[str, tuple[str, type, tuple[int, ...]]] = {}
        for each in self._session.get_inputs():
            role = each.name if each.name in ("clock", "applied") else "observation"
            if role in bound:
                raise self._misfit(
                    f"has inputs {bound[role][0]!r} and {each.name!r}, but only one can be the "
                    "observation. Any others must be named clock or applied."
                )
            if each.type not in _TYPES:
                raise self._misfit(f"takes {each.type} as {each.name!r}. Export it with float32.")
            bound[role] = (each.name, _TYPES[each.type], (1,) * (len(each.shape) - 1) + (-1,))
        return bound

    def _try_out(self, with_q: bool) -> None:
        plant = self._plant
        sample = Observation(plant.observation, np.zeros(plant.observation.size), 0, 0.0)
        try:
            action = self._run(self._action, sample, plant.action.low)
            q = self._run("q", sample, plant.action.low) if with_q else np.zeros(1)
        except Exception as error:
            taken = ", ".join(f"{i.name} of shape {i.shape}" for i in self._session.get_inputs())
            raise self._misfit(
                f"takes {taken}, and fails on this plant's observation, of shape "
                f"[1, {plant.observation.size}] ({_gist(error)}). Train it on this site."
            ) from None
        if action.size != plant.action.low.size:
            raise self._misfit(
                f"returns {self._action} of shape {list(action.shape)}, and this plant's action "
                f"has shape [1, {plant.action.low.size}]. Train it on this site."
            )
        choices = np.prod(plant.action.high - plant.action.low + 1) if action.size == 1 else 1
        if q.size not in (1, choices):
            raise self._misfit(
                f"returns q of shape {list(q.shape)}, where [1, 1] is needed, or one value for "
                "each whole number that a single action can be. Mend or rename that output."
            )

    def _misfit(self, message: str) -> InputError:
        return InputError(Problem("model", f"{self._path.name} {message}"))


def _open(path: Path) -> Any:
    require("onnx", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        message = f"{path.name} is no model that onnxruntime can load ({_gist(error)})."
        raise InputError(Problem("model", f"{message} Export it again.")) from None


def _gist(error: Exception) -> str:
    """onnxruntime leads with codes and the paths of its own sources."""
    return " ".join(str(error).rpartition(" : ")[2].split())[-160:]
