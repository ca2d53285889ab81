"""The hindsight optimum in pieces and rounds, against the whole programme solved at once."""

import numpy as np
import pytest

from steadyhand.simulators.garage import hindsight
from tests.garages import garage

DAYS_S = 4 * 86400


@pytest.fixture
def site():
    price = [{"starting": {"00:00": 0.1, "12:00": 0.3, "15:00": 0.2}}]
    return garage(8, limit_a=25, simulator__parked=0, site__period="5min", plant__price=price)


def test_pieces_and_rounds_reach_the_optimum_of_the_whole(site, monkeypatch):
    def solve(haste):
        return site.make_simulator()._optimum(DAYS_S, haste)

    whole, plan = solve(1e-12)
    monkeypatch.setattr(hindsight, "_PIECE_VARIABLES", 0)
    monkeypatch.setattr(hindsight, "_FEW_TERMS", 0)
    assert solve(0)[0] == pytest.approx(whole, rel=1e-7)
    pieced = solve(1e-12)[1]
    assert (pieced @ site.plant.grid.shares.T).max() == pytest.approx(1)
    assert pieced.sum(axis=0) == pytest.approx(plan.sum(axis=0))


def test_pieces_end_only_where_no_car_spans(monkeypatch):
    monkeypatch.setattr(hindsight, "_PIECE_VARIABLES", 0)
    spans = np.array([[0, 5], [1, 2], [3, 6], [6, 7], [8, 9]])
    assert list(hindsight._pieces(spans)) == [slice(0, 3), slice(3, 4), slice(4, None)]


@pytest.mark.parametrize("limit", ["MOST_VARIABLES", "MOST_WORK"])
def test_past_a_limit_it_is_left_out_with_a_reason(site, monkeypatch, caplog, limit):
    monkeypatch.setattr(hindsight, limit, 10)
    assert site.hindsight("4d") is None
    assert "The hindsight optimum is left out: t" in caplog.text
