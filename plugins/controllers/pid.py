"""A PID controller for any plant, on fields of its observation.

    u = bias + k_p·e + I − k_d·ẏ        İ = k_i·e − I/leak        e = setpoint − y

The derivative acts on the measurement, so a step in the setpoint gives no kick. The integral stops
while the output is at an end of its range. When something else was applied, be it advice or a
limit, the integral takes up the difference, so that taking over causes no jump.
"""

import numpy as np
from pydantic import Field

from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import Duration, Number, Section
from steadyhand.runtime.spaces import Action, Layout, Observation, Vector


class Pid(Policy):
    class Settings(Section):
        measured: str = Field(description='A field of the observation, as "name" or "name.part".')
        setpoint: Number | str = Field(0, description="A number, or a field of the observation.")
        drives: str | None = Field(
            None, description="The part of the action to drive; the rest stay at 0. Default: all."
        )
        kp: Number = Field(0, description="Output per unit of error.")
        ki: Number = Field(0, description="Output per unit of error and second.")
        kd: Number = Field(0, description="Output per unit that the measurement falls a second.")
        bias: Number = Field(0, description="Added to the output.")
        leak: Duration | None = Field(
            None, description="The time constant with which the integral forgets. Default: never."
        )
        smoothing: Duration | None = Field(
            None, description="The time constant of the derivative's filter. Default: one period."
        )
        active: str | None = Field(
            None, description="A field. While it is 0 the output is 0 and the state is cleared."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._rest: Action = np.clip(0.0, plant.action.low, plant.action.high)
        self._settings = settings
        self._period_s = plant.context.period_s
        self._driven = _driven(plant, settings.drives)
        self._low, self._high = plant.action.low[self._driven], plant.action.high[self._driven]
        problems = Problems()
        self._inputs: dict[str, slice] = {}
        for key in ("measured", "setpoint", "active"):
            if isinstance(name := getattr(settings, key), str):
                with problems.under(key):
                    self._inputs[key] = _find(plant.observation, name, self._low.size)
        problems.raise_any()
        self._memory: Vector = np.zeros((4, self._low.size))
        self._integral, self._slope, self._measurement, self._output = self._memory
        self._tick: int | None = None

    def propose(self, observation: Observation) -> Action:
        action = self._rest.copy()
        values, inputs = observation.vector, self._inputs
        if "active" in inputs and not values[inputs["active"]].any():
            self._memory.fill(0)
            self._tick = None
            return action
        setpoint = values[inputs["setpoint"]] if "setpoint" in inputs else self._settings.setpoint
        measurement = values[inputs["measured"]]
        ticks = 1 if self._tick is None else max(1, observation.tick - self._tick)
        self._differentiate(measurement, ticks * self._period_s)
        self._regulate(np.subtract(setpoint, measurement), ticks * self._period_s)
        self._tick = observation.tick
        action[self._driven] = self._output
        return action

    def observe(self, transition: Transition) -> None:
        # With no integral action, a difference that it took up would stay for good.
        if self._settings.ki and transition.before.tick == self._tick:
            self._integral += transition.applied[self._driven] - self._output

    def save(self) -> bytes:
        return np.append(self._memory, np.nan if self._tick is None else self._tick).tobytes()

    def restore(self, data: bytes) -> None:
        values = np.frombuffer(data)
        self._memory[:] = values[:-1].reshape(self._memory.shape)
        self._tick = None if np.isnan(values[-1]) else int(values[-1])

    def _differentiate(self, measurement: Vector, elapsed_s: float) -> None:
        if self._settings.kd and self._tick is not None:
            smoothing_s = self._settings.smoothing
            share = elapsed_s / (
                elapsed_s + (self._period_s if smoothing_s is None else smoothing_s)
            )
            self._slope += share * ((measurement - self._measurement) / elapsed_s - self._slope)
        self._measurement[:] = measurement

    def _regulate(self, error: Vector, elapsed_s: float) -> None:
        settings = self._settings
        direct = settings.bias + settings.kp * error - settings.kd * self._slope
        integral = self._integral + settings.ki * elapsed_s * error
        if settings.leak:
            integral /= 1 + elapsed_s / settings.leak
        # The integral may move as far as the end of the range, and always back towards it.
        least = np.minimum(self._integral, self._low - direct)
        most = np.maximum(self._integral, self._high - direct)
        np.minimum(np.maximum(integral, least), most, out=self._integral)
        np.minimum(np.maximum(direct + self._integral, self._low), self._high, out=self._output)


def _driven(plant: Plant, part: str | None) -> slice:
    parts = plant.action.field.parts
    if part is None:
        return slice(None)
    if part not in parts:
        raise InputError(Problem("drives", f"the action has no {part!r}. {suggest(part, parts)}"))
    return slice(parts.index(part), parts.index(part) + 1)


def _find(layout: Layout, name: str, outputs: int) -> slice:
    try:
        where = layout.locate(name)
    except ValueError as error:
        raise InputError(Problem("", str(error))) from None
    if where.stop - where.start not in (1, outputs):
        message = f'{name} does not match the action in size. Name one part, as "{name}.PART".'
        raise InputError(Problem("", message))
    return where
