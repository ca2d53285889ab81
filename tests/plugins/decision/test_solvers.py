from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import check_grad
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import Ridge

from steadyhand.plugins.solvers import gp, mdp
from steadyhand.plugins.solvers.ridge import Ridges
from tests.finites import finite, random_problem

SOLVERS = ["value-iteration", "policy-iteration", "linear-programme"]


@pytest.mark.parametrize("discount", [0, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("seed", range(3))
def test_the_three_exact_solvers_agree_with_trying_every_rule(seed, discount):
    chances, costs, table = random_problem(seed)
    states = np.arange(5)
    values = {
        rule: np.linalg.solve(np.eye(5) - discount * chances[states, rule], costs[states, rule])
        for rule in product(range(3), repeat=5)
        if rule[2] != 1
    }
    best = min(values, key=lambda rule: values[rule].sum())
    for name in SOLVERS:
        controller = {"use": name, "discount": discount}
        site = finite(table, plant={"forbidden": {"s2": ["a1"]}}, controller=controller)
        solved = site.make_controller().controller
        assert tuple(solved.rule) == best
        np.testing.assert_allclose(solved.values, values[best], rtol=1e-8, atol=1e-8)
        now = site.plant.imagine(3)
        assert solved.q(now, solved.propose(now)) == pytest.approx(values[best][3])


@pytest.mark.parametrize("solver", [mdp.value_iteration, mdp.policy_iteration])
def test_a_long_ring_has_the_values_of_a_geometric_series(solver):
    """Only state 0 costs. It mixes too slowly for iteration, so elimination has to take over."""
    states = np.arange(600)
    moves = sparse.csr_array((np.ones(600), (states, (states - 1) % 600)))
    values = solver(mdp.Mdp(np.eye(600, 1), moves), 0.99).totals(0.99)
    np.testing.assert_allclose(values, 0.99**states / (1 - 0.99**600), atol=1e-8)


def test_the_gaussian_process_is_scikit_learns_even_with_repeats_merged():
    rng = np.random.default_rng(0)
    points, noisy, grid = rng.random((6, 1)), rng.normal(size=(6, 3)), rng.random((9, 1))
    samples = gp.Samples(points, noisy.mean(axis=1), np.full(6, 3), 3 * noisy.var(axis=1).sum())
    theirs = GaussianProcessRegressor(
        kernels.Matern(0.3, nu=2.5), alpha=0.1, optimizer=None, normalize_y=True
    ).fit(points.repeat(3, axis=0), noisy.ravel())
    ours = gp.predict(samples, np.array([0.3, 0.1]), grid)
    np.testing.assert_allclose(ours, theirs.predict(grid, return_std=True), atol=1e-6)


def test_the_fit_finds_the_noise_and_which_coordinate_matters():
    rng = np.random.default_rng(0)
    points = rng.random((60, 2))
    values = np.sin(8 * points[:, 0]) + 0.2 * rng.standard_normal(60)
    samples = gp.Samples(points, values, np.ones(60))
    short, long, noise = gp.fitted_shape(samples)
    assert long > 5 * short
    assert np.sqrt(noise) * values.std() == pytest.approx(0.2, rel=0.25)
    merged = gp.Samples(points, values, np.full(60, 2), 3.0)
    value, slope = (lambda logs, at=at: gp._surprise(logs, merged)[at] for at in (0, 1))
    assert check_grad(value, slope, np.log([0.3, 0.7, 0.1])) < 1e-3


def test_each_arms_ridge_is_scikit_learns_on_standardised_terms():
    rng = np.random.default_rng(0)
    terms, targets = rng.normal([300, 0], [20, 1e-3], (40, 2)), rng.normal(50, 1, 40)
    arms, rows = rng.integers(2, size=40), np.insert(terms, 0, 1, axis=1)
    ridges = Ridges(2, 2)
    ridges.add(arms, rows, targets)
    standard = np.insert((terms - terms.mean(axis=0)) / terms.std(axis=0), 0, 1, axis=1)
    for arm, (cost, width) in enumerate(zip(*ridges.predict(rows[0]), strict=True)):
        own = standard[arms == arm]
        theirs = Ridge(1, fit_intercept=False).fit(own, targets[arms == arm] - targets.mean())
        assert cost == pytest.approx(targets.mean() + theirs.predict(standard[:1])[0])
        inverse = np.linalg.inv(np.eye(3) + own.T @ own)
        assert width**2 == pytest.approx(standard[0] @ inverse @ standard[0])
