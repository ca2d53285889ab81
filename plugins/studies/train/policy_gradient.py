"""Policy gradient: start as a copy of the trusted controller, and improve the last layer.

The gradient is REINFORCE's (Williams, 1992), Σ_t (G_t − b_t) ∇ log π(a_t | s_t), for Gaussian noise
on the action. The baseline b_t is the cost to go of the same episode without noise, and the noise
is played with both signs. The step is the natural one (Kakade, 2001), and is kept only if it lowers
the cost of the next episode, since it would flatter the one that it came from. Nothing is
guaranteed.
"""

import numpy as np

from steadyhand.plugins.studies.train.actor import Actor
from steadyhand.plugins.studies.train.ground import Behaviour, Ground, costs_to_go
from steadyhand.plugins.studies.train.imitation import clone
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.plugins.studies.transitions import Floats, Transitions
from steadyhand.runtime.spaces import Vector

_ROWS, _PASSES, _ROUNDS = 5000, 15, 20
_NOISE = 0.25  # of the spread
_FIRST_STEP, _LONGER, _SHORTER = 0.5, 1.3, 0.6  # in standard deviations of the noise
_DAMPING = 0.3


def climb(ground: Ground, lesson: Lesson) -> bytes:
    spread = ground.spread()
    log = ground.explore(spread, _ROWS)
    actor, step = clone(ground, log, log.trusted, _PASSES), _FIRST_STEP
    rounds = lesson.rounds or _ROUNDS
    calm = ground.play(ground.episode(0), actor)
    for number in range(rounds):
        lesson.watch(number, rounds)
        direction = _descent(ground, number, actor, calm, _NOISE * spread)
        weights, bias = actor.network.layers[-1]
        moved = actor.network.with_last(weights + step * direction[1:], bias + step * direction[0])
        candidate = Actor(ground.features, moved)
        old, new = ground.episode(number + 1), ground.episode(number + 1)
        calm, tried = ground.play(old, actor), ground.play(new, candidate)
        if new.outcome.cost < old.outcome.cost:
            actor, calm, step = candidate, tried, step * _LONGER
        else:
            step *= _SHORTER
    return actor.export()


def _descent(
    ground: Ground, number: int, actor: Actor, calm: Transitions, deviation: Floats
) -> Floats:
    """Return a change of bias and weights as large as the noise."""
    features = ground.features
    noise = ground.rng.standard_normal((len(calm), features.rows, features.outputs))
    inputs, pushes = [], []
    for signed in (noise, -noise):
        episode = ground.episode(number)
        log = ground.play(episode, _shaken(actor, signed * deviation, episode.ticks_left))
        extra = costs_to_go(log.costs - calm.costs, 1 - log.timeouts, ground.discount)
        in_play = features.in_play(log.observations)
        inputs.append(actor.network.hidden(features(log.observations, log.clocks)[in_play]))
        pushes.append((-extra[:, None, None] * signed)[in_play])
    design = np.insert(np.concatenate(inputs), 0, 1, axis=1).astype(float)
    fisher = design.T @ design
    damping = _DAMPING * np.diag(fisher.diagonal() + 1e-9)
    direction = np.linalg.solve(fisher + damping, design.T @ np.concatenate(pushes))
    size = np.sqrt(np.mean((design @ direction) ** 2)) if len(design) else 0
    change: Floats = (deviation * direction / (size or np.inf)).astype(np.float32)
    return change


def _shaken(actor: Actor, noise: Vector, ticks: int) -> Behaviour:
    """Of a very long episode only the end is kept, so the noise is lined up with that."""
    return lambda now: actor(now) + noise[(now.tick - ticks) % len(noise)].ravel()
