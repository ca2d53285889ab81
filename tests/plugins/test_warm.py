"""The warm linear programme, on the least of x + 2·y with x + y ≥ 1."""

import highspy
import numpy as np
import pytest

from steadyhand.plugins.solvers.warm import WarmProgramme


def solve(programme, most):
    bounds = np.zeros(2), np.array(most, float)
    return programme.minimise(np.array([1.0, 2.0]), bounds, (np.ones(1), np.full(1, np.inf)))


def test_a_warm_start_that_stalls_is_tried_again_cold(monkeypatch):
    programme, run = WarmProgramme(2, [([0, 1], [1, 1])]), highspy.Highs.run
    assert solve(programme, [1, 1]) == [1, 0]
    monkeypatch.setattr(highspy.Highs, "run", lambda highs: highs.getBasis().valid or run(highs))
    assert solve(programme, [0.25, 1]) == [0.25, 0.75]


def test_a_programme_with_no_solution_says_so():
    with pytest.raises(RuntimeError, match="Infeasible"):
        solve(WarmProgramme(2, [([0, 1], [1, 1])]), [0.25, 0.25])
