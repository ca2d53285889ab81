"""Turns what a plant declares into plain data, so that any plant can be shown."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.spaces import Field, Vector

Data: TypeAlias = dict[str, Any]


class Exhibit:
    def __init__(self, plant: Plant, devices: Sequence[str]) -> None:
        self.view = plant.view()
        self._action = plant.action.field
        self._inputs = plant.inputs()
        self._readings = {field.name: field for field in plant.readings.fields}
        known = self._readings | {
            f.name: f for f in (*plant.observation.fields, *self.view.derived)
        }
        self.labels = self.view.shown or {name: name for name in plant.observation.where}
        self.fields = [known[name] for name in self.labels]
        self.whole_site = [field for field in self.fields if not field.parts]
        self.commanded = self._action.parts or (self._action.name,)

        # Parts that have the same fields share a panel.
        self._panels: dict[tuple[str, ...], list[Field]] = {self.commanded: []}
        for field in self.fields:
            if field.parts:
                self._panels.setdefault(field.parts, []).append(field)
        listed = {part for parts in self._panels for part in parts}
        enterable = (part for each in self._inputs for part in self._readings[each.field].parts)
        if rest := tuple(dict.fromkeys(p for p in (*devices, *enterable) if p not in listed)):
            self._panels[rest] = []
        self.parts = tuple(dict.fromkeys(part for parts in self._panels for part in parts))
        self._heard_at = {part: [*plant.readings.positions(part).values()] for part in self.parts}

    def layout(self) -> Data:
        """Return what there is to show and to enter."""
        return {
            "action": {
                **asdict(self._action),
                "parts": self.commanded,
                "adds_up": self.view.adds_up and len(self.commanded) > 1,
            },
            "fields": [self._described(field) for field in self.whole_site],
            "panels": [
                {
                    "parts": parts,
                    "commanded": parts == self.commanded,
                    "fields": [self._described(field) for field in fields],
                }
                for parts, fields in self._panels.items()
            ],
            "inputs": [
                asdict(self._readings[each.field])
                | {key: getattr(each, key) for key in ("label", "low", "high", "from_now")}
                for each in self._inputs
            ],
        }

    def figures(self, frame: Frame) -> Data:
        """Return the plant's state at one tick. What is not known is NaN or None."""
        alarms = self.alarms(frame)
        states = self.view.states(frame.observation)
        parts: dict[str, Data] = {
            name: {
                "name": name,
                "state": states.get(name),
                "alarm": alarms.get(name),
                "values": {},
            }
            for name in self.parts
        }
        for field in self.fields:
            for name, value in zip(field.parts, self.values(field, frame), strict=False):
                parts[name]["values"][field.name] = value
        for name, *actions in zip(self.commanded, *actions_of(frame).tolist(), strict=True):
            parts[name].update(zip(("trusted", "advised", "applied"), actions, strict=True))
        return {
            "values": {field.name: self.values(field, frame)[0] for field in self.whole_site},
            "loads": [
                {"name": load.name, "value": float(load.value), "limit": float(load.limit)}
                | {"unit": load.unit}
                for load in self.view.loads(frame.readings, frame.observation)
            ],
            "parts": list(parts.values()),
            "alarms": [{"name": name, "text": text} for name, text in alarms.items()],
        }

    def alarms(self, frame: Frame) -> dict[str, str]:
        """A part with no reading at all is in trouble, even if its plant does not say so."""
        known = np.isfinite(frame.readings.vector).tolist()
        return dict(frame.alarms) | {
            part: "nothing is heard from it. Check its link."
            for part, positions in self._heard_at.items()
            if positions and part not in frame.alarms and not any(known[at] for at in positions)
        }

    def values(self, field: Field, frame: Frame) -> list[float]:
        value = self.view.value(field.name, frame.readings, frame.observation)
        values: list[float] = np.array(value, dtype=float, ndmin=1).tolist()
        return values

    def _described(self, field: Field) -> Data:
        return {
            "name": field.name,
            "label": self.labels[field.name],
            "unit": field.unit,
            "description": field.description,
        }


def actions_of(frame: Frame) -> Vector:
    """Return three rows: the trusted action, the first advisor's, and the one applied."""
    advised = frame.advice[0].action if frame.advice else np.full_like(frame.trusted, np.nan)
    return np.stack([frame.trusted, advised, frame.applied])
