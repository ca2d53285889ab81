"""A network as it really is: node by node, with no eigenvector, and perhaps unlike its model."""

from datetime import datetime

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.linear.matrices import matrices_of
from steadyhand.plugins.plants.network.fleet import Fleet
from steadyhand.plugins.plants.network.plant import Network
from steadyhand.plugins.plants.network.settings import NodeMatrix
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.settings import NonNegative, Section
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.divergence import has_diverged

_DEFAULT_TICKS = 1440
_SOON, _ROUNDING = 1e-6, 1e-9


class Truth(Section):
    a: NodeMatrix | None = Field(None, description="The true a. Default: the plant's.")
    b: NodeMatrix | None = Field(None, description="The true b. Default: the plant's.")
    d: NodeMatrix | None = Field(None, description="The true d. Default: the plant's.")
    e: NodeMatrix | None = Field(None, description="The true e. Default: the plant's.")
    health: float = Field(
        1, ge=0.1, le=2, strict=True, description="Batteries' true capacity over the declared."
    )
    scale: NonNegative = Field(1, description="Multiplies the disturbance, which is normal noise.")
    start_spread: NonNegative = Field(
        0, description="The standard deviation of each state at the start."
    )


class _Linear:
    """Nodes that obey their matrices, under the mean of each tick's inputs."""

    def __init__(self, plant: Network, settings: Truth) -> None:
        system, problems = plant.model.system, Problems()
        modelled = {name: getattr(system, name) for name in "abde"}
        given = {n: (getattr(settings, n) or m.tolist(), *m.shape) for n, m in modelled.items()}
        self._true = matrices_of(given, problems)
        if "health" in settings.model_fields_set:
            problems.add("health", "only batteries have it. Give the true b instead.")
        problems.raise_any()
        self._graph, self._range = system.graph, plant.action
        self.state = np.zeros((system.nodes, len(system.a)))
        self._inputs = np.zeros((system.nodes, len(system.r)))

    def disturb(self, push: Vector) -> None:
        self.state = self.state + push

    def run(self, action: Action, ticks: float) -> bool:
        """Run for a tick or a part of one, and return whether that passed a limit."""
        self._inputs += ticks * action.reshape(self._inputs.shape)
        return not ((self._range.low <= action) & (action <= self._range.high)).all()

    def end_tick(self) -> None:
        x, u, (a, b, d, e) = self.state, self._inputs, self._true.values()
        self.state = x.dot(a.T) + u.dot(b.T) + self._graph(x.dot(d.T) + u.dot(e.T))
        self._inputs = np.zeros_like(u)

    def read(self, action: Action) -> Vector:
        return self.state.flatten()

    def figures(self) -> dict[str, float]:
        return {}


class _Packs:
    """Batteries, which lose energy both ways and stop by themselves when full or empty."""

    def __init__(self, fleet: Fleet, settings: Truth, period_s: float) -> None:
        problems = Problems()
        for name in sorted(settings.model_fields_set & set("abde")):
            problems.add(name, "batteries have their own physics. Give their health instead.")
        problems.raise_any()
        self._limits = limits = fleet.batteries
        self._import_kw, self._export_kw = fleet.feeder_kw.tolist()
        self._share_per_kw = period_s / 3600 / (settings.health * limits.capacity_kwh)
        self._shares: Vector = np.full(len(fleet.names), limits.target_charge)
        self._peak_import_kw = self._peak_export_kw = 0.0

    @property
    def state(self) -> Vector:
        errors = self._shares - self._limits.target_charge
        return errors.reshape(-1, 1) * self._limits.capacity_kwh

    def disturb(self, push: Vector) -> None:
        self._shares = (self._shares + push[:, 0] / self._limits.capacity_kwh).clip(0, 1)

    def run(self, action: Action, ticks: float) -> bool:
        """A battery's own loads may take it past a charge limit. Only adding to that counts."""
        limits, power_kw = self._limits, self._power_kw(action)
        charging, total_kw = power_kw > 0, float(power_kw.sum())
        kept = np.where(charging, limits.charge_efficiency, 1 / limits.discharge_efficiency)
        moved = ticks * self._share_per_kw * kept * power_kw
        self._shares = shares = (self._shares + moved).clip(0, 1)
        self._peak_import_kw = max(self._peak_import_kw, total_kw)
        self._peak_export_kw = max(self._peak_export_kw, -total_kw)
        excesses = (
            max(total_kw - self._import_kw, -total_kw - self._export_kw) / power_kw.size,
            max(power_kw.max() - limits.max_charge_kw, -power_kw.min() - limits.max_discharge_kw),
            shares[charging].max(initial=0) - limits.max_charge,
            limits.min_charge - shares[power_kw < 0].min(initial=1),
        )
        return bool(max(excesses) > _ROUNDING)

    def end_tick(self) -> None:
        return

    def read(self, action: Action) -> Vector:
        return np.concatenate([100 * self._shares, self._power_kw(action)])

    def figures(self) -> dict[str, float]:
        return {"peak_import_kw": self._peak_import_kw, "peak_export_kw": self._peak_export_kw}

    def _power_kw(self, action: Action) -> Vector:
        """NaN leaves an inverter to its own rule, which here is to idle."""
        moves = ((action > 0) & (self._shares < 1)) | ((action < 0) & (self._shares > 0))
        return np.where(moves, action, 0.0)


class NetworkSimulator(Simulator):
    """The disturbance comes at the end of each tick. Devices may be commanded at any moment."""

    Settings = Truth
    instant = True

    def __init__(self, plant: Network, settings: Truth) -> None:
        self._system, self._settings = plant.model.system, settings
        self._period_s, self._noise = plant.context.period_s, settings.scale * plant.nodes.noise
        self.start_time = datetime(2021, 5, 1, tzinfo=plant.context.timezone).timestamp()
        self.duration_s = _DEFAULT_TICKS * self._period_s
        self._nodes: _Linear | _Packs
        if isinstance(plant.nodes, Fleet):
            self._nodes, self.driver = _Packs(plant.nodes, settings, self._period_s), "victron"
        else:
            self._nodes = _Linear(plant, settings)
        self._action = plant.safe(None)
        self._ticks = self._violations = 0
        self._now = self._state_cost = self._input_cost = 0.0
        self._passed_a_limit = False

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._disturb(self._settings.start_spread)

    def advance(self, elapsed_s: float) -> None:
        system, until = self._system, elapsed_s / self._period_s
        while self._now < until - _SOON and not self.diverged:
            ends = until > self._ticks + 1 - _SOON
            then = self._ticks + 1 if ends else until
            ticks, self._now = then - self._now, then
            inputs = np.nan_to_num(self._action).reshape(system.nodes, -1)
            self._state_cost += ticks * self._state_cost_now
            self._input_cost += ticks * float(np.vdot(inputs.dot(system.r), system.hr(inputs)))
            if self._nodes.run(self._action, ticks) and not self._passed_a_limit:
                self._violations, self._passed_a_limit = self._violations + 1, True
            if ends:
                self._nodes.end_tick()
                self._disturb(self._noise)
                self._ticks, self._passed_a_limit = self._ticks + 1, False
                if has_diverged(self._nodes.state, self._ticks):
                    self.diverged, self._state_cost = True, np.inf

    def read(self) -> Vector:
        return self._nodes.read(self._action)

    def write(self, action: Action) -> None:
        self._action = action

    def outcome(self) -> Outcome:
        cost = self._state_cost + self._input_cost
        figures = {
            "mean_cost": cost / self._now if self._now else None,
            "state_cost": self._state_cost,
            "input_cost": self._input_cost,
        }
        return Outcome(cost, self._violations, figures | self._nodes.figures())

    def _disturb(self, spread: float) -> None:
        system, shape = self._system, (self._system.nodes, len(self._system.a))
        self._nodes.disturb(spread * self._rng.standard_normal(shape))
        state = self._nodes.state
        self._state_cost_now = float(np.vdot(state.dot(system.q), system.hq(state)))
