"""Imitation: regress on what the hindsight optimum did, from only what could be seen at the time.

Nothing is guaranteed. The optimum acts on a future that the policy cannot see, so the best fit is
an average over futures, and its errors compound in states that the optimum never reached.
"""

import numpy as np

from steadyhand.plugins.studies.train.actor import Actor
from steadyhand.plugins.studies.train.ground import Behaviour, Ground
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.plugins.studies.train.network import regress
from steadyhand.plugins.studies.transitions import Floats, Transitions
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Vector

_ROWS = 20_000
_PASSES = 40
_GAINS = (1.0, 1.4, 2.0, 3.0, 4.5, 7.0)


def imitate(ground: Ground, lesson: Lesson) -> bytes:
    logs: list[Transitions] = []
    plans: list[Vector] = []
    while not ground.has_enough(logs, _ROWS):
        episode = ground.episode(len(logs))
        plan = call_optional(episode.simulator, "hindsight_plan", episode.duration_s)
        if plan is None:
            episode.close()
            message = "this site has no hindsight optimum to imitate. Use policy-gradient."
            raise InputError(Problem("--method", message))
        if any(np.array_equal(plan, earlier) for earlier in plans):
            episode.close()
            break  # a replay, which seeds do not change
        plans.append(plan)
        logs.append(ground.play(episode, _following(plan)))
    wishes = np.concatenate([plan[-len(log) :] for plan, log in zip(plans, logs, strict=True)])
    return clone(ground, Transitions.joined(logs), wishes, lesson.rounds or _PASSES).export()


def clone(ground: Ground, log: Transitions, wishes: Vector | Floats, passes: int) -> Actor:
    """Fit the wishes, and then turn the fit up for as long as that lowers a training run's cost.

    An average of all-or-nothing actions is timid, and leaves shared capacity idle.
    """
    features = ground.features
    in_play = features.in_play(log.observations)
    if not in_play.any():
        raise InputError(Problem("--train-on", "nothing happens then. Give a busier period."))
    inputs = features(log.observations, log.clocks)[in_play]
    fitted = Actor(features, regress(inputs, features.by_row(wishes)[in_play], ground.rng, passes))
    best, least = fitted, np.inf
    for actor in map(fitted.scaled, _GAINS):
        if not (cost := ground.cost(0, actor)) < least:
            break
        best, least = actor, cost
    return best


def _following(plan: Vector) -> Behaviour:
    return lambda observation: plan[observation.tick]
