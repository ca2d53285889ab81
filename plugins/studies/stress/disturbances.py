"""Runs a site under disturbances that are chosen to hurt its controller."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.controllers.hinfinity import resonance
from steadyhand.plugins.online.motr import Motr
from steadyhand.plugins.plants.linear.model import spectral_radius
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.episode import Caller
from steadyhand.runtime.session import Session
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.wiring import wire_up

Adversary = Callable[[Vector, Action], Vector]

_DIVERGED = 1e12  # a controller that noise alone drives this far needs no cleverer attack


@dataclass(frozen=True, slots=True)
class Disturbance:
    """Mean costs a tick, of the controller alone, under disturbances no longer than `bound`."""

    bound: float
    worst_cost: float
    method: str
    motr_cost: float | None
    random_cost: float
    ceiling: float | None
    """The most that any disturbance can cost, if the controller acted as one fixed gain."""


def worst_disturbance(
    site: Site, plant: Linear, ticks: int, bound: float, rng: np.random.Generator
) -> tuple[Disturbance, Vector]:
    """Try noise, MOTR, and the resonance of the gain that the controller most resembled.

    MOTR has no clock, so alone it misses a controller whose weakness is at a high frequency.
    """
    seen: list[tuple[Vector, Action]] = []
    tried: dict[str, tuple[float, Vector]] = {}

    def attempt(name: str, choose: Adversary) -> None:
        pushes = []

        def adversary(state: Vector, action: Action) -> Vector:
            seen.append((state, action))
            pushes.append(choose(state, action))
            return pushes[-1]

        cost = run(site, Caller(), ticks, adversary)[0][-1] / ticks
        tried[name] = float(np.nan_to_num(cost, nan=np.inf, posinf=np.inf)), np.array(pushes)

    def play(name: str, rows: Vector) -> None:
        attempt(name, replay(bound * rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)))

    play("noise", rng.standard_normal((ticks, plant.state_size)))
    ceiling = None
    if tried["noise"][0] < _DIVERGED * bound**2:
        attempt("MOTR", Motr(plant.model, bound, rng))
        states, actions = map(np.array, zip(*seen, strict=True))
        gain = -np.linalg.lstsq(states, actions)[0].T.astype(float)
        if spectral_radius(plant.model.a - plant.model.b @ gain) < 1:
            peak = resonance(plant.model, gain)
            play("resonance", np.outer(peak.turn ** np.arange(ticks), peak.direction).real)
            if np.allclose(-states @ gain.T, actions, atol=1e-9 * bound):
                ceiling = (bound * peak.gain) ** 2
    worst = max(tried, key=lambda name: tried[name][0])
    motr_cost = tried["MOTR"][0] if "MOTR" in tried else None
    found = Disturbance(bound, tried[worst][0], worst, motr_cost, tried["noise"][0], ceiling)
    return found, tried[worst][1]


def replay(pushes: Vector) -> Adversary:
    rows = iter(pushes)
    return lambda state, action: next(rows)


def run(
    site: Site, advisors: Caller, ticks: int, adversary: Adversary | None
) -> tuple[Vector, Summary]:
    """Return the simulator's running cost, from 0, and the summary."""
    wiring = wire_up(site, real_time=False, wire=False, observe=False)
    simulator, totals = wiring.simulator, [0.0]
    assert simulator is not None
    if adversary:
        simulator.adversary = adversary  # type: ignore[attr-defined]
    with Session(site, wiring, advisors=advisors) as session:
        for _ in range(ticks):
            session.step()
            session.look()
            totals.append(simulator.outcome().cost)
        return np.array(totals), session.summary()
