"""A garage on price series, with solar, other load and a weight on CO2."""

from datetime import timedelta

import numpy as np
import pytest

import steadyhand
from tests.batteries import START, price_file, records
from tests.garages import garage, observe

KW = 3 * 230 * 32 / 1000
"""One parked car, which never fills."""


def parked(**changes):
    steady = {"site__period": "5min", "simulator__cars": "ideal", "simulator__start": str(START)}
    return garage(1, **steady | changes)


def series_file(path, title, values):
    rows = (f"{START + timedelta(hours=hour)},{value}" for hour, value in enumerate(values))
    path.write_text("\n".join([f"time,{title}", *rows]))
    return str(path)


def test_the_bill_follows_the_series_the_spare_solar_and_the_co2(tmp_path):
    site = parked(
        plant__price=price_file(tmp_path / "price.csv", [0.1, 0.2, 0.3, 0.3]),
        plant__solar=series_file(tmp_path / "solar.csv", "pv (W)", [0, 12_000, 50_000, 0]),
        plant__other_load=2,
        plant__export_price=0.05,
        plant__co2=series_file(tmp_path / "co2.csv", "g/kWh", [100, 200, 600, 0]),
        plant__co2_price_per_kg=0.1,
        advisors={"same": {"use": "fair-share"}},
    )
    summary, tally = site.simulate("3h"), site.plant.tally()
    bill = 0.1 * KW + (0.2 * (KW - 10) + 0.05 * 10) + 0.05 * KW
    assert summary["plant"]["solar_kwh"] == pytest.approx(10 + KW)
    assert summary["cost"] == pytest.approx(bill + 0.1 * 0.9 * KW)
    # The ledger books each kWh at its cost less the penalty that it averts.
    assert summary["budget"]["trusted_cost"] == pytest.approx(summary["cost"] - 0.6 * 3 * KW)
    for each in records(site, "185min")[0]:
        tally.add(each.readings, each.observation, each.applied)
    for figures in (summary["plant"], tally.outcome().figures):
        assert (figures["bill"], figures["co2_kg"]) == pytest.approx((bill, 0.9 * KW))


def test_the_outlook_uses_only_what_is_published_or_forecast(tmp_path):
    def outlook(future):
        co2 = [f"0.2,0.{hour % 10},0.5" for hour in range(31)] + [f"{future},0,0"] * 41
        site = parked(
            plant__price=price_file(tmp_path / "p.csv", [0.1] * 24 + [0.2] * 24 + [future] * 24),
            plant__solar=series_file(tmp_path / "s.csv", "kW", [*range(31), *[future] * 41]),
            plant__co2=series_file(tmp_path / "c.csv", "moer,f1,f2", co2),
            plant__co2_price_per_kg=0.1,
            simulator__start=str(START + timedelta(hours=30)),
        )
        now = records(site, "5min")[0][0].observation
        return site.plant.outlook(now, now.time + 3600 * np.array([0, 1, 2, 3, 20]), np.ones(5))

    assert np.array_equal(outlook(0.3), outlook(0.4))
    assert outlook(0.3).price == pytest.approx([0.22, 0.2, 0.25, 0.22, 0.22])
    assert outlook(0.3).spare_kw == pytest.approx([30, 7, 8, 9, 26])


def test_when_prices_run_out_the_controller_acts_alone_and_says_so(tmp_path):
    file = price_file(tmp_path / "price.csv", [0.1, 0.2])
    found, _ = records(parked(plant__price=file, advisors={"same": {"use": "fair-share"}}), "3h")
    assert [each.mode for each in found[23:25]] == ["advised", "trusted"]
    assert "has run out" in found[-1].alarms["price"]


def test_prices_that_lie_ahead_have_not_run_out(tmp_path):
    plant = parked(plant__price=price_file(tmp_path / "price.csv", [0.1, 0.2])).plant
    in_1970 = observe(plant)
    assert plant.bars_advice(in_1970) == "the prices have not yet begun"
    assert "has not yet begun" in plant.alarms(in_1970)["price"]


def test_other_load_on_a_metered_circuit_takes_from_the_chargers(tmp_path):
    found, _ = records(
        parked(
            plant__other_load=series_file(tmp_path / "load.csv", "kW", [13.8, 6.9]),
            plant__meters={"site": {"circuit": "main", "includes_chargers": False}},
            simulator__other_load_on="main",
        ),
        "2h",
    )
    assert [found[tick].applied[0] for tick in (6, 18)] == [12, 22]


def test_a_weight_on_co2_needs_a_rate():
    with pytest.raises(steadyhand.InputError, match="co2_price_per_kg: there is no CO2 rate"):
        parked(plant__co2_price_per_kg=0.1)


def test_on_measured_solar_the_planner_uses_more_of_it_and_stays_above_hindsight(data, template):
    solar = {"file": str(data / "ev/solar/serf_east_15min_ac_power.csv"), "unit": "W", "scale": 2}
    changes = {"plant.solar": solar, "plant.price": 0.3, "plant.export_price": 0.02}
    changes |= {"simulator.cars": "ideal", "site.period": "15min", "simulator.start": "2016-07-11"}
    changes |= {"simulator.busy": 0.6}
    path = template("garage")
    alone = steadyhand.load(path, changes, advisors=[]).simulate("3d")
    site = steadyhand.load(path, changes)
    planned = site.simulate("3d")
    assert planned["plant"]["solar_kwh"] > alone["plant"]["solar_kwh"]
    assert site.hindsight("3d") < planned["cost"] < alone["cost"]


def test_with_sgip_forecasts_a_weight_on_co2_lowers_it(data, template):
    changes = {"plant.co2": str(data / "ev/moer/SGIP_CAISO_SCE_2019-05.csv.gz"), "plant.price": 0.1}
    changes |= {"simulator.cars": "ideal", "simulator.busy": 0.3, "simulator.start": "2019-05-06"}
    path, per_kwh = template("garage"), []
    for weight in (0, 0.3):
        site = steadyhand.load(path, changes | {"plant.co2_price_per_kg": weight})
        figures = site.simulate("3d")["plant"]
        per_kwh.append(figures["co2_kg"] / figures["delivered_kwh"])
    assert per_kwh[1] < 0.97 * per_kwh[0]


def test_after_a_reload_the_simulator_bills_at_the_new_price():
    simulator = parked(plant__price=0.1).make_simulator()
    simulator.write(np.array([32.0]))
    simulator.advance(3600)
    simulator.reload(parked(plant__price=0.3).plant)
    simulator.advance(7200)
    assert simulator.outcome().cost == pytest.approx(0.4 * KW)
