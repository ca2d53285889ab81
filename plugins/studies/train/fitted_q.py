"""Fitted Q (Ernst, Geurts and Wehenkel, 2005; with a network, Riedmiller, 2005), from logs alone.

Regress Q(s, a) on c + γ·min Q(s', ·), again and again, starting from the log's own costs to go.
The choices are a few typical actions of the log, and in each state only those that the log took in
states like it (Fujimoto, Meger and Precup, 2019): elsewhere Q is a guess, and the minimum seeks
out the worst guesses. So a log in which the controller never strays teaches only that controller.

Where parts are alike, each has its own Q, and theirs add up. That leaves out what one part's action
costs the others. Nothing is guaranteed.
"""

import numpy as np
from sklearn.cluster import KMeans

from steadyhand.plugins.studies.train.features import Features
from steadyhand.plugins.studies.train.graph import Graph
from steadyhand.plugins.studies.train.ground import Ground, costs_to_go
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.plugins.studies.train.network import Fit, Network, regress
from steadyhand.plugins.studies.transitions import Floats, read_transitions
from steadyhand.runtime.problems import InputError, Problem

_ROWS, _MOST_ROWS, _ROUNDS, _BATCHES = 30_000, 60_000, 40, 200
_CHOICES = 15
_SUPPORT = 0.05  # the least chance of a choice, as a share of the likeliest one's
_BARRED = 1e30


def fit_q(ground: Ground, lesson: Lesson) -> bytes:
    features, rng = ground.features, ground.rng
    if lesson.recordings:
        log = read_transitions(ground.site.plant, *lesson.recordings)
    else:
        log = ground.explore(ground.spread(), _ROWS)
    in_play = np.flatnonzero(features.in_play(log.observations))
    if not in_play.size:
        raise InputError(Problem("", "nothing happens in the ticks to learn from. Give more."))
    kept = np.unravel_index(rng.permutation(in_play)[:_MOST_ROWS], (len(log), features.rows))
    states = features(log.observations, log.clocks)[kept]
    following = features(log.next_observations, log.next_clocks)[kept]
    actions = features.by_row(log.actions)[kept]
    costs = features.costs_by_row(log.costs, log.next_observations)
    alive = features.in_play(log.next_observations)
    carries_on = alive * (1 - log.timeouts[:, None])
    targets = costs_to_go(costs, carries_on, ground.discount)[kept][:, None]

    choices, taken = _typical(actions, rng)
    habit = regress(states, np.eye(len(choices), dtype=np.float32)[taken], rng, 10)
    chances = habit(following)
    barred = _BARRED * (chances < _SUPPORT * chances.max(axis=1, keepdims=True))
    fit = Fit(np.hstack([states, actions]), targets, rng)
    rounds = lesson.rounds or _ROUNDS
    for number in range(rounds):
        lesson.watch(number, rounds)
        q = fit.towards(targets, _BATCHES)
        values = [q(np.hstack([following, np.tile(c, (len(following), 1))])) for c in choices]
        least = (np.hstack(values) + barred).min(axis=1)
        targets = (costs[kept] + ground.discount * alive[kept] * least)[:, None]
    return _export(features, q, habit, choices, ground.discount)


def _typical(actions: Floats, rng: np.random.Generator) -> tuple[Floats, list[int]]:
    """Return the choices, and which of them each action is nearest to."""
    scale = actions.std(axis=0).clip(1e-9)
    count = min(_CHOICES, len(np.unique(actions, axis=0)))
    clusters = KMeans(count, random_state=int(rng.integers(2**31))).fit(actions / scale)
    # Each is an action that was really taken: a mean may fall between a device's steps.
    nearest = clusters.transform(actions / scale).argmin(axis=0)
    return actions[nearest], clusters.labels_.tolist()


def _export(
    features: Features, q: Network, habit: Network, choices: Floats, discount: float
) -> bytes:
    graph, rows, size = Graph(), features.rows, features.plant.action.low.size
    states, in_play = features.export(graph)
    each_state = graph("Expand", graph("Unsqueeze", states, [1]), [rows, len(choices), 1])
    pairs = graph("Concat", each_state, np.tile(choices, (rows, 1, 1)), axis=2)
    values = graph("Squeeze", q.export(graph, pairs), [2])
    chances = habit.export(graph, states)
    rare = graph("Less", chances, graph("Mul", graph("ReduceMax", chances, [1]), _SUPPORT))
    best = graph("ArgMin", graph("Where", rare, _BARRED, values), axis=1, keepdims=0)
    graph.output("action", graph("Mul", graph("Gather", choices, best), in_play), size)
    applied = graph("Reshape", graph.input("applied", size), [rows, -1])
    valued = q.export(graph, graph("Concat", states, applied, axis=1))
    graph.output("q", graph("ReduceSum", graph("Mul", valued, in_play)), 1)
    return graph.serialised({"discount": str(discount)})
