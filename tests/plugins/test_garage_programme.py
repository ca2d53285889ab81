import numpy as np
import pytest
from scipy.optimize import linprog

from steadyhand.plugins.advisors.garage_planner.programme import Programme
from tests.garages import garage

CARS, HOURS = 70, np.array([0.25, 0.5, 1.0])


def test_a_large_garages_plans_are_optimal_and_go_on_alike_once_restored():
    """The expected worth is scipy's, on the plain programme with no sums by wiring."""
    grid, rng = garage(CARS).plant.grid, np.random.default_rng(0)
    ceiling_a, free = np.full(CARS, 32.0), np.ones(len(grid.shares))
    rows = np.vstack([np.kron(np.eye(CARS), np.ones(3)), np.kron(grid.shares, np.eye(3))])
    bounds = [(0, most) for most in np.outer(ceiling_a, HOURS).ravel()]
    programme = Programme(grid, HOURS.size)
    for _ in range(3):
        worth, wanted_ah = rng.integers(1, 9, (CARS, 3)) / 8, rng.uniform(0, 10, CARS)
        copy = Programme(grid, HOURS.size)
        copy.restore(programme.save())
        plan = programme.solve(worth, ceiling_a, wanted_ah, free, HOURS)
        limits = np.append(wanted_ah, np.outer(free, HOURS))
        best = linprog(-worth.ravel(), rows, limits, bounds=bounds)
        assert (worth * plan).sum() == pytest.approx(-best.fun)
        assert (rows @ plan.ravel() <= limits + 1e-6).all()
        assert copy.solve(worth, ceiling_a, wanted_ah, free, HOURS) == pytest.approx(plan)
