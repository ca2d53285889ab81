import numpy as np
import pytest

from benchmarks.networks import (
    MEAN_FIELD,
    SCALAR,
    TWO_STATES,
    UNIT_PRIOR,
    learner,
    network,
    regrets,
)
from steadyhand.plugins.advisors.network_thompson.learners import Known, Learners
from steadyhand.runtime.contracts import Transition


def field(nodes, **change):
    return network(**SCALAR | MEAN_FIELD | {"nodes": nodes} | change)


def show(plant, advisor, state, action, after, ticks=1):
    states = plant.imagine(np.array(state, float)), plant.imagine(np.array(after, float), ticks)
    advisor.observe(Transition(states[0], np.array(action, float), states[1]))


def test_one_sample_gives_the_posterior_worked_out_by_hand():
    plant = field(1, noise=0.5**0.5)
    advisor = learner(plant, **UNIT_PRIOR)
    show(plant, advisor, [1], [-0.5], [0.9])
    show(plant, advisor, [5], [1], [0], ticks=2)  # not one step, so it teaches nothing
    assert advisor.learners.mean.ravel() == pytest.approx([43 / 35, 31 / 35])
    assert np.linalg.inv(advisor.learners.precision[0]) * 7 == pytest.approx(
        np.array([[3, 2], [2, 6]])
    )


@pytest.mark.parametrize(
    ("samples", "gained"),
    [("pooled", [[14, 4], [4, 2]]), ("most-informative", np.array([[9, 3], [3, 1]]) / (2 / 3))],
)
def test_the_deviations_from_the_mean_are_pooled_or_the_largest_is_picked(samples, gained):
    """About the mean (2, 1) they are (−2, 0), (−1, −1) and (3, 1), with a variance of 2/3."""
    plant = field(3)
    advisor = learner(plant, **UNIT_PRIOR, samples=samples)
    show(plant, advisor, [0, 1, 5], [1, 0, 2], [0, 0, 0])
    assert advisor.learners.precision - np.eye(2) == pytest.approx(
        np.array([gained, 3 * np.array([[4, 2], [2, 1]])])
    )


def episode_starts(ticks, between=lambda advisor, tick: None, **settings):
    plant, starts = field(1), []
    advisor = learner(plant, **UNIT_PRIOR, **settings)
    for tick in range(1, ticks + 1):
        advisor.propose(plant.imagine(0.0))
        starts += [tick] * int(advisor.learners.age[0] == 1)
        between(advisor, tick)
    return starts


def test_episodes_grow_by_a_tick_unless_the_covariance_halves():
    def surprise(advisor, tick):
        if tick == 12:
            advisor.learners.learn_all(0, np.array([[1.01, 0]]), np.ones((1, 1)))

    assert episode_starts(30) == [1, 2, 4, 7, 11, 16, 22, 29]
    assert episode_starts(21, surprise) == [1, 2, 4, 7, 11, 13, 16, 20]
    assert episode_starts(21, surprise, least_ticks=3) == [1, 5, 10, 14, 19]


def test_with_no_acceptable_draw_it_holds_the_nominal_gain_and_counts_that():
    plant = field(2)
    advice = learner(plant, prior_mean=[[1, -1]], prior_spread=0.01).propose(
        plant.imagine(np.array([1.0, 3.0]))
    )
    assert advice["fallbacks"] == [2]
    assert advice["action"] == pytest.approx(np.array([1, -1]) * 0.861187421 - 2 * 1.868517092)


@pytest.mark.parametrize("graph", ["ring", [[1, 2], [1, 3], [1, 4], [1, 5]]])
def test_it_learns_a_plant_that_is_unlike_its_model(graph):
    table = TWO_STATES | {"nodes": 5, "graph": graph}
    truth, model = network(**table | {"b": [[0.005], [0.2]]}), network(**table)
    advisor = learner(model, prior_spread=0.1)
    regrets(truth, advisor, 600)
    learnt = advisor.learners.mean[:, 2]
    spread = np.linalg.inv(advisor.learners.precision)[:, 2, 2:] ** 0.5
    assert (np.abs(learnt - truth.model.b[..., 0]) / spread).max() < 4
    assert (np.abs(learnt - model.model.b[..., 0]) / spread).max() > 4


def test_what_was_learnt_on_another_model_is_refused():
    with pytest.raises(ValueError, match="another graph, model or period"):
        learner(field(3, b=0.4)).restore(learner(field(3)).save())


def mean_regrets(nodes, runs, ticks):
    """All runs of the published rule side by side, as one stack of learners, on the mean field."""
    model, rng = field(nodes).model, np.random.default_rng(nodes)
    spaces, each = len(model.a), np.arange(runs)
    stacks = (model.a, model.b, model.q, model.r, model.gain, np.full(spaces, 0.99))
    known = Known(*(stack.repeat(runs, axis=0) for stack in stacks))
    learners = Learners(known, np.ones((spaces * runs, 2, 1)), np.ones((spaces * runs, 2)))
    x, excess = np.zeros((2, runs, nodes)), []
    for _ in range(ticks):
        learners.tick(rng)
        gains = np.stack([learners.gain, known.gain]).reshape(2, spaces, runs, 1)
        x_mean = x.mean(axis=2, keepdims=True)
        u = -gains[:, 0] * (x - x_mean) - gains[:, -1] * x_mean
        u_mean = u.mean(axis=2, keepdims=True)
        learning, best = (x**2 + u**2 + 0.5 * (x_mean**2 + u_mean**2)).mean(axis=(1, 2))
        excess.append(learning - best)
        after = x + 0.3 * u + 0.5 * x_mean + 0.2 * u_mean + rng.standard_normal((runs, nodes))
        rows, x = np.stack([x[0], u[0], after[0]], axis=2), after
        means = rows.mean(axis=1)
        learners.learn(each + (spaces - 1) * runs, *np.hsplit(nodes**0.5 * means, [2]))
        if nodes > 1:
            own = (rows - means[:, None]) / (1 - 1 / nodes) ** 0.5
            doubts = own[..., :2] @ np.linalg.inv(learners.precision[:runs]) * own[..., :2]
            learners.learn(each, *np.hsplit(own[each, doubts.sum(axis=2).argmax(axis=1)], [2]))
    return np.cumsum(excess)


def test_regret_grows_as_the_root_of_time_and_falls_with_the_size():
    one, ten, hundred = (mean_regrets(nodes, 50, 500) for nodes in (1, 10, 100))
    assert 250 < one[-1] < 600
    assert 120 < ten[-1] < 220
    assert 70 < hundred[-1] < min(160, ten[-1])
    assert 1.5 < ten[499] / ten[124] < 2.5  # 2 for a root, and 4 for a line
