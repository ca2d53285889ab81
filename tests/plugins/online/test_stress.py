import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyhand.plugins.online.motr import furthest
from steadyhand.plugins.plants.linear.account import LinearAccount
from steadyhand.plugins.studies.stress.search import stress
from tests.loops import site


@given(st.integers(0, 2**32), st.sampled_from([0, 1e-3, 10]))
def test_no_point_of_the_ball_is_further(seed, pull):
    rng = np.random.default_rng(seed)
    half, slope, points = (
        rng.normal(size=(3, 3)),
        pull * rng.normal(size=3),
        rng.normal(size=(999, 3)),
    )
    points = np.vstack(
        [furthest(half @ half.T, slope), points / np.linalg.norm(points, axis=1)[:, None]]
    )
    assert np.linalg.norm(points[0]) == pytest.approx(1)
    assert (((points @ half) ** 2).sum(axis=1) + points @ slope).argmax() == 0


def test_motr_reaches_the_ceiling_on_lqr():
    found = stress(site(), trials=1).disturbance
    assert found.ceiling == pytest.approx(15.30, abs=0.01)
    assert 0.95 * 15.30 <= found.motr_cost <= found.worst_cost <= found.ceiling
    assert found.random_cost == pytest.approx(3.85, rel=0.1)


@pytest.mark.parametrize(
    ("controller", "cost", "at_random", "ceiling"),
    [("h-infinity", 7.35, 4.44, 9.22), ("gpc", 5.0, 3.89, None)],
)
def test_motr_hurts_better_controllers_less(controller, cost, at_random, ceiling):
    found = stress(site("linear", None, controller), trials=1).disturbance
    assert found.motr_cost == pytest.approx(cost, rel=0.2)
    assert found.random_cost == pytest.approx(at_random, rel=0.1)
    assert found.ceiling == pytest.approx(ceiling, abs=0.01)


@pytest.mark.parametrize("box", ["black", "grey"])
def test_it_finds_the_weakness_of_prop(box):
    attack = stress(
        site("linear", {"combiner": {"use": "prop", "box": box}}), "100ms", trials=8
    ).attack
    assert attack.cost > 100 * attack.trusted_cost
    assert attack.stake is None


@pytest.mark.parametrize(
    ("name", "duration"),
    [("linear", "200ms"), ("datacenter", "3d"), ("provisioning", "3d"), ("building", "6h")],
)
def test_it_cannot_break_the_budget_on_an_exact_model(name, duration):
    attack = stress(site(name), duration, trials=8).attack
    assert 0.05 * attack.stake < attack.worst_excess <= attack.stake
    assert attack.measured_by == "two simulations"
    assert not attack.broke_promise


def test_it_breaks_a_budget_whose_reserve_is_wrong(monkeypatch):
    monkeypatch.setattr(LinearAccount, "reserve", lambda self, gap: 0.0)
    assert stress(site(), "200ms", trials=8).attack.broke_promise


def test_it_takes_a_strangers_controller_and_claims_no_certificate(command, template, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Deadbeat:\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [-observation['state'] @ [1, 2]]\n"
    )
    line = (
        "stress",
        template("linear"),
        "--controller",
        "mine.py:Deadbeat",
        "--for",
        "200ms",
        "--trials",
        2,
    )
    found = json.loads(command(*line, "--json").stdout)["disturbance"]
    assert 0.95 * found["ceiling"] < found["worst_cost"] <= found["ceiling"]
    assert "no certificate" in command(*line).stdout
