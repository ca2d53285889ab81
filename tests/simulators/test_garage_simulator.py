import json
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import steadyhand
from steadyhand.simulators.garage.arrivals import generate
from tests.garages import garage

KW_AT_32_A = 3 * 0.23 * 32


def on_records(tmp_path, *visits, **more):
    """Each visit is a charger, its hours of arrival and departure, and its need."""
    rows = [f"bay-{n},2024-05-13 {a:02}:00,2024-05-13 {d:02}:00,{kwh}" for n, a, d, kwh in visits]
    (path := tmp_path / "s.csv").write_text(
        "\n".join(["charger,arrival,departure,delivered_kwh", *rows])
    )
    simulator = {"sessions": str(path), "cars": "ideal"}
    return garage(2, site__period="5min", simulator=simulator, **more)


def test_cost_is_the_bill_plus_the_penalty_on_what_was_lacking_at_departure(tmp_path):
    site = on_records(tmp_path, (1, 1, 2, 20), (2, 1, 2, 20))
    assert site.simulate("2h")["cost"] == pytest.approx(0.25 * KW_AT_32_A + 0.6 * (40 - KW_AT_32_A))
    assert site.simulate("90min")["cost"] == pytest.approx(0.25 * KW_AT_32_A / 2)


def test_hindsight_serves_the_short_stay_first_and_the_rest_when_it_is_cheap(tmp_path):
    price = [{"starting": {"00:00": 0.3, "03:00": 0.1}}]
    site = on_records(tmp_path, (1, 1, 2, 20), (2, 1, 4, 30), plant__price=price)
    best = 0.3 * (50 - KW_AT_32_A) + 0.1 * KW_AT_32_A
    assert site.hindsight("5h") == pytest.approx(best)
    assert site.simulate("5h")["cost"] > best + 1


def test_the_simulator_counts_an_overload_by_itself():
    simulator = garage(2, simulator__cars="ideal").make_simulator()
    simulator.write(np.array([16.0, 17.0]))
    simulator.advance(1)
    assert simulator.outcome().limit_violations == 1


def test_lagging_cars_overload_a_swap_that_skips_the_interlock_and_not_one_that_uses_it():
    site = garage(8, fallback_a=0, plant__min_on="0s", plant__min_off="0s", limit_a=80)
    simulator, rng = site.make_simulator(), np.random.default_rng(0)
    for second in range(0, 600, 20):
        simulator.write(rng.permutation([6.0, 14.0] * 4))
        simulator.advance(second + 20)
    assert simulator.outcome().limit_violations > 0

    swinging = {"a": {"use": "turncoat", "then": "random"}}
    document = site.document | {"advisors": swinging, "combiner": {"use": "limits-only"}}
    summary = steadyhand.Site(site.path, document | {"site": {"period": "20s"}}).simulate("1h")
    assert summary["limit_violations"] == 0
    assert summary["plant"]["peak_load"] > 0.9


def test_realistic_cars_have_limits_phases_and_a_taper(tmp_path):
    simulator = garage(40, limit_a=2000).make_simulator()
    simulator.write(np.full(40, 32.0))
    simulator.advance(5)
    assert not simulator.cars.current_a.any()
    simulator.advance(15)
    assert set(simulator.cars.current_a) == {16, 24, 32}
    assert set(simulator.cars.kw_per_a.round(2)) == {0.23, 0.69}
    simulator.cars.wanted_kwh[:] = 0.5
    simulator.advance(16)
    assert 0 < simulator.cars.current_a.max() <= 12


def test_generated_visits_match_the_measured_statistics(data):
    stats = json.loads((data / "ev/session_stats.json").read_text())[
        "caltech_2019-05-01_2019-08-31"
    ]
    visits = generate([str(n) for n in range(54)], 0, ZoneInfo("UTC"), 1, np.random.default_rng(0))
    charges = list(takewhile(lambda charge: charge.arrival < 364 * 86400, visits))
    weekly = 5 * stats["weekday_sessions"]["mean"] + 2 * stats["weekend_sessions"]["mean"]
    assert len(charges) / 52 == pytest.approx(weekly, rel=0.05)
    for name, values in {
        "arrival_h": [charge.arrival % 86400 / 3600 for charge in charges],
        "stay_h": [(charge.departure - charge.arrival) / 3600 for charge in charges],
        "delivered_kwh": [charge.delivered_kwh for charge in charges],
    }.items():
        expected = [stats[name][key] for key in ("p25", "p50", "p75", "mean")]
        found = [*np.percentile(values, [25, 50, 75]), np.mean(values)]
        assert found == pytest.approx(expected, rel=0.08)
