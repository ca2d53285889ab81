"""Like nodes on a graph. model.py gives the equations, and fleet.py makes the nodes batteries."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from steadyhand.plugins.plants.network.account import NetworkAccount
from steadyhand.plugins.plants.network.fleet import Fleet
from steadyhand.plugins.plants.network.model import NetworkModel
from steadyhand.plugins.plants.network.nodes import Nodes
from steadyhand.plugins.plants.network.settings import NetworkSettings
from steadyhand.plugins.plants.network.system import system_of
from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import (
    Context,
    Interlock,
    Limited,
    Outcome,
    Plant,
    Policy,
    Tally,
    Transition,
)
from steadyhand.runtime.policies import suited
from steadyhand.runtime.spaces import Action, Field, Layout, Observation, Readings, Vector
from steadyhand.runtime.view import View

_STAKE_IN_TICKS = 50  # of the least mean cost
_PROBATION_TICKS = 100
_MOST_NAMED = 20  # nodes with one trouble; a whole fleet that falls silent must not flood the log


class Network(VectorPlant):
    Settings = NetworkSettings

    def __init__(self, context: Context, settings: NetworkSettings) -> None:
        system = system_of(settings, context.period_s)
        self.model = NetworkModel(system)
        self._graph = settings.graph
        self.nodes = nodes = (
            Fleet(settings.names(), settings.batteries, settings.feeder, context.period_s)
            if settings.batteries and settings.feeder
            else Nodes(settings, system)
        )
        silent = Field("silent", "", "1 if its state is not read, only predicted.", nodes.names)
        super().__init__(context, [nodes.state], [silent, *nodes.extra], nodes.action)
        self.readings = Layout(nodes.readings, needed=[field.name for field in nodes.readings])

    def predict(self, observation: Observation, action: Action) -> Vector:
        return self.model.step(observation["state"], self.nodes.effect(action))

    def cost(self, transition: Transition) -> float:
        return self.model.cost(transition.before["state"], transition.applied)

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        state, extra = self.nodes.sense(previous, readings, applied)
        known = np.isfinite(state)
        silent = ~self.model.rows(known).all(axis=1)
        if stale := silent.any():
            guess = np.nan_to_num(self.predict(previous, applied)) if previous else 0.0
            state = np.where(known, state, guess)
        vector = np.concatenate([state, silent, extra, [stale]], dtype=float)
        return Observation(self.observation, vector, readings.tick, readings.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        """What is wrong with one node's reading or input puts only that node at rest."""
        reason, finite = None, np.isfinite(action)
        if not finite.all():
            action, reason = np.where(finite, action, self.rest), "the action is not finite"
        if observation["stale"]:
            silent = np.repeat(observation["silent"] > 0, action.size // len(self.nodes.names))
            if (action != self.rest)[silent].any():
                action, reason = np.where(silent, self.rest, action), "a reading is missing"
        limited = self.nodes.limit(observation, action)
        return Limited(limited.action, reason or limited.reason)

    def interlock(self, *, instant: bool) -> Interlock | None:
        return self.nodes.interlock(instant=instant)

    def alarms(self, observation: Observation) -> dict[str, str]:
        alarms: dict[str, str] = {}
        for flags, message in self.nodes.troubles(observation):
            troubled = np.flatnonzero(flags)
            alarms |= {self.nodes.names[at]: message for at in troubled[:_MOST_NAMED]}
            if troubled.size > _MOST_NAMED:
                alarms[f"more {self.nodes.kind}"] = f"are in trouble too. Each {message}"
        return alarms

    def tally(self) -> Tally:
        return _Tally(super().tally(), self.nodes)

    def view(self) -> View:
        return self.nodes.view()

    def terms(self) -> Terms:
        return Terms(
            allowance=0.1,
            stake=_STAKE_IN_TICKS * self.nodes.noise**2 * self.model.least_cost,
            spendable=self.nodes.spendable,
            probation_memory_s=_PROBATION_TICKS * self.context.period_s,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return NetworkAccount(self, self.model, self.nodes, make_controller(), terms)

    def describe(self) -> Sequence[str]:
        graph, eigenvalues = self._graph, self.model.spectrum.values[:, 0]
        name = f"the {graph.matrix} matrix of its edges" if graph.edges else f"a {graph.kind} graph"
        return [
            f"A network of {len(self.nodes.names):,} {self.nodes.kind} on {name}, with eigenvalues "
            f"from {eigenvalues[0]:.4g} to {eigenvalues[-1]:.4g} in {eigenvalues.size:,} "
            f"eigenspaces. At best, a tick costs {self.nodes.noise**2 * self.model.least_cost:.5g} "
            "on average.",
            *self.nodes.describe(),
        ]


class _Tally(Tally):
    def __init__(self, costs: Tally, nodes: Nodes) -> None:
        self._costs, self._nodes = costs, nodes
        self._violations = 0

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        self._costs.add(readings, observation, applied)
        self._violations += self._nodes.passes_a_limit(readings)

    def outcome(self) -> Outcome:
        return replace(self._costs.outcome(), limit_violations=self._violations)


def networked(plant: Plant) -> Network:
    return suited(plant, Network, "the network plant")
