"""The battery's limits, readings, prices and policies."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from benchmarks.battery_cases import YEAR, advisor, cases, load
from steadyhand.plugins.advisors.battery_planner.planner import BatteryPlanner
from steadyhand.plugins.advisors.battery_planner.ridge import Hedged
from steadyhand.plugins.plants.battery.programme import Programme
from steadyhand.plugins.solvers.warm import WarmProgramme
from steadyhand.runtime.recording.replay import replay
from steadyhand.simulators.battery.hindsight import least_cost
from steadyhand.simulators.battery.pack import Pack
from tests.batteries import home, price_file, records, seen

TIGHT = {
    "plant__min_charge": 0.15,
    "plant__max_charge": 0.9,
    "plant__import_limit_kw": 4,
    "plant__export_limit_kw": 3,
}


@pytest.fixture(scope="module")
def tight():
    return home(**TIGHT).plant


@given(st.floats(), st.floats(0, 100), st.floats(-12, 12))
def test_any_advice_ends_within_every_limit_and_stays_there(tight, advice_kw, percent, net_kw):
    observation = seen(tight, percent, net_kw)
    (power_kw,) = action = tight.project(observation, np.array([advice_kw])).action
    after = percent + 10 * (0.95 * power_kw if power_kw > 0 else power_kw / 0.95)
    assert -5 <= power_kw <= 5
    assert min(percent, 15) - 1e-9 <= after <= max(percent, 90) + 1e-9
    assert min(net_kw, -3) - 1e-6 <= net_kw + power_kw <= max(net_kw, 4) + 1e-6
    assert tight.project(observation, action).action == action


@pytest.mark.parametrize("name", ["Hostile", "Churn"])
def test_limits_hold_on_a_battery_with_hidden_losses_and_coarse_readings(name):
    site = home([advisor(name)], "limits-only", simulator__battery="real", **TIGHT)
    found, summary = records(site, "14d")
    percents = [each.readings["battery_pct"][0] for each in found]
    assert 15 <= min(percents) < 20 < 80 < max(percents) <= 90
    assert summary["limit_violations"] == 0


@pytest.mark.parametrize(("percent", "power_kw"), [(50, 4.5), (16, -2), (89, 2), (50, -4)])
def test_the_simulator_counts_each_limit_that_is_passed(percent, power_kw):
    still = {"simulator__load": 0, "simulator__solar": 0, "simulator__start_charge": percent / 100}
    simulator = home(**TIGHT, **still).make_simulator()
    simulator.write(np.array([power_kw]))
    simulator.advance(600)
    assert simulator.outcome().limit_violations == 1


@pytest.mark.parametrize("controller", ["self-consumption", "persistence-mpc"])
def test_a_charge_under_its_minimum_is_steered_back(controller):
    site = home(controller__use=controller, simulator__start_charge=0.14, **TIGHT)
    found, summary = records(site, "3h")
    assert found[1].readings["battery_pct"] >= 15
    assert summary["modes"]["safe"] == 0


@pytest.mark.parametrize("readings", [(math.nan, 0), (6553.5, 0), (50, -327.68), (50, math.inf)])
def test_a_missing_or_absurd_reading_idles_the_battery(tight, readings):
    observation = seen(tight, *readings)
    assert tight.project(observation, np.array([3.0])).action == 0
    assert np.isfinite(observation.vector).all()
    assert tight.alarms(observation)


def test_a_slow_meter_does_not_make_the_loop_swing():
    site = home(site__period="10s")
    plant, controller, observation, power_kw, powers_kw = (
        site.plant,
        site.make_controller(),
        None,
        0.0,
        [],
    )
    for tick in range(24):
        if tick % 6 == 0:
            meter_kw = 2 + power_kw
        now = {"hour": tick / 360, "power_kw": power_kw, "applied_kw": power_kw}
        observation = seen(plant, 50, meter_kw - power_kw, previous=observation, **now)
        (power_kw,) = plant.project(observation, controller.propose(observation)).action
        powers_kw.append(power_kw)
    assert powers_kw == [-2] * 24


def test_counting_power_beats_a_reading_in_whole_percent():
    site = home(
        site__period="1min", simulator__battery="real", simulator__load=2, simulator__solar=0
    )
    with site.open() as session:
        errors_kwh = [
            session.step().observation["energy_kwh"] - session.simulator.pack.energy_kwh
            for _ in range(100)
        ]
    assert np.abs(np.diff(errors_kwh)).max() < 0.02  # the reading itself jumps by 0.1
    assert np.abs(errors_kwh).max() < 0.05


@pytest.mark.parametrize(("published", "first_seen_h"), [("13:00", 37), ("live", 60)])
@pytest.mark.parametrize("period", ["1h", "5min"])
def test_no_policy_sees_a_price_before_it_is_published(tmp_path, published, first_seen_h, period):
    def run(last_price):
        file = price_file(tmp_path / "prices.csv", [0.1, 0.2] * 30 + [last_price] * 12)
        price = {"file": file, "published": published}
        site = home(plant__price=price, site__period=period, controller__use="persistence-mpc")
        return records(site, "61h")[0]

    pairs = zip(run(0.1), run(0.9), strict=True)
    differs = next(a for a, b in pairs if (a.observation.vector != b.observation.vector).any())
    assert differs.tick.elapsed_s == 3600 * first_seen_h


def test_when_prices_run_out_the_controller_acts_alone_and_says_so(tmp_path, caplog):
    file = price_file(tmp_path / "prices.csv", [0.05, 0.4] * 12)
    found, _ = records(home([advisor("Churn")], plant__price=file), "36h")
    assert found[0].mode == "advised"
    assert {(each.mode, each.reason) for each in found[24:]} == {
        ("trusted", "the prices have run out")
    }
    assert all(each.applied == pytest.approx(each.trusted) for each in found[30:32])
    assert "prices.csv has prices from 2024-06-01 00:00 to 2024-06-02 00:00" in caplog.text


def test_prices_that_lie_ahead_have_not_run_out(tmp_path):
    plant = home(plant__price=price_file(tmp_path / "prices.csv", [0.05, 0.4])).plant
    early = seen(plant, 50, hour=-1)
    assert plant.bars_advice(early) == "the prices have not yet begun"
    assert plant.alarms(early)["price"].startswith("the prices have not yet begun")


def test_mistakes_are_named_together(tmp_path):
    wrong = {"plant__max_charge_kw": -1, "plant__min_charge": 15, "plant__price": "nowhere.csv"}
    with pytest.raises(steadyhand.InputError) as error:
        home(**wrong)
    assert {p.place for p in error.value.problems} == {k.replace("__", ".") for k in wrong}


@given(st.integers(0, 2**32), st.sampled_from([0.02, -0.3]))
def test_a_warm_plan_is_feasible_and_matches_an_independent_programme(tight, seed, lowest):
    rng, model, slots = np.random.default_rng(seed), home().plant.model, 12
    programme = Programme(model, slots, 1)
    for slot in range(3):
        net_kw, exports, start_kwh = (
            rng.normal(0, 2, slots),
            rng.uniform(lowest, 0.4, slots),
            rng.uniform(0, 10),
        )
        prices = (exports + 0.15, exports)
        plan = programme.solve(slot, start_kwh, np.ones(slots), net_kw[:, None], prices)
    changes_kwh = np.diff([start_kwh, *plan])
    powers_kw = np.where(changes_kwh > 0, changes_kwh / 0.95, changes_kwh * 0.95)
    cost = (net_kw + powers_kw) @ np.where(net_kw + powers_kw > 0, *prices) + 0.01 * abs(
        changes_kwh
    ).sum()
    pack = Pack(model.settings, start_kwh / 10, ideal=True)
    least = least_cost(model.settings, pack, np.stack([net_kw, *prices], axis=1), 1.0)
    assert abs(powers_kw).max() <= 5 + 1e-6
    assert -1e-6 <= plan.min() <= plan.max() <= 10 + 1e-6
    # At a negative price, the other programme gains by charging and discharging at once.
    assert least - 1e-6 <= cost <= least + (0.01 if lowest > 0 else 0.5)


def test_the_forecast_learns_a_weekly_pattern_and_its_interval_covers_as_stated():
    rng, forecast, made = np.random.default_rng(0), Hedged(37), []
    hours = np.arange(120 * 24)
    values = np.sin(hours * math.pi / 12) + (hours // 24 % 7 > 4) + rng.normal(0, 0.3, hours.size)
    for hour, value in enumerate(values):
        forecast.note(3600.0 * hour, value, 3600)
        made.append(forecast.forecast()[20])
    (low, middle, high), came = np.array(made[-1020:-20]).T, values[-1000:]
    assert np.std(came - middle) < 0.33  # the noise is 0.3, and yesterday's value gives 0.68
    assert np.mean((low <= came) & (came <= high)) == pytest.approx(0.72, abs=0.04)


def test_the_advisor_carries_on_from_what_it_saved():
    site = home()
    observations = [each.observation for each in records(site, "20d")[0]]
    first, second = BatteryPlanner(site.plant), BatteryPlanner(site.plant)
    for observation in observations[:-30]:
        first.propose(observation)
    second.restore(first.save())
    for observation in observations[-30:]:
        assert second.propose(observation) == pytest.approx(first.propose(observation), abs=1e-6)


@pytest.mark.parametrize(
    ("case", "without", "rule", "best"),
    [
        ("home 2023", 581.3, 220.6, 182.0),
        ("home 2022", 511.3, 211.0, 52.3),
        ("arbitrage", 0, -17034, -29355),
    ],
)
def test_a_year_of_the_rule_costs_what_an_independent_prototype_found(
    data, case, without, rule, best
):
    site = load(cases(data)[case] | {"simulator.battery": "ideal"}, advisors=[])
    summary = site.simulate(YEAR)
    found = (summary["plant"]["cost_without_battery"], summary["cost"], site.hindsight(YEAR))
    assert found == pytest.approx((without, rule, best), rel=5e-4)


def test_with_all_defaults_the_template_beats_its_rule():
    advised, alone = (load({}, **way).simulate("21d") for way in ({}, {"advisors": []}))
    assert advised["cost"] < 0.9 * alone["cost"]
    assert advised["advice"]["followed"] > 0.95 * advised["ticks"]


def test_a_plan_that_the_solver_did_not_find_is_never_returned():
    programme, one = WarmProgramme(1, [([0], [1])]), np.ones(1)
    with pytest.raises(RuntimeError, match="Infeasible"):
        programme.minimise(one, (0 * one, one), (2 * one, 2 * one))
    assert programme.minimise(one, (0 * one, one), (one, one)) == [1]


def test_a_running_site_picks_up_new_prices_and_takes_advice_again(tmp_path, monkeypatch):
    monkeypatch.setattr("steadyhand.runtime.reload.WATCH_S", 0.05)
    file = price_file(tmp_path / "prices.csv", [0.1])
    late = {"site__period": "50ms", "simulator__start": "2024-06-01T02:00"}
    phases = []
    with home(["self-consumption"], plant__price=file, **late).open(real_time=True) as session:

        def watch(record):
            phase = (record.mode, "price" in record.alarms, record.observation["export_price"])
            phases.append(phase)
            if len(phases) == 1:
                price_file(tmp_path / "prices.csv", [0.1, 0.2] + [0.3] * 24)
            if record.mode == "advised":
                session.stop()

        session.run(60, watch)
    assert (phases[0], phases[-1]) == (("trusted", True, 0.1), ("advised", False, 0.3))


@pytest.mark.parametrize("period", ["1h", "5min"])
def test_a_warm_planner_replays_from_a_checkpoint(template, tmp_path, monkeypatch, period):
    monkeypatch.setattr("steadyhand.runtime.recording.keeper._CHECKPOINT_TICKS", 50)
    monkeypatch.setattr("steadyhand.runtime.recording.keeper._CHECKPOINT_S", 0)
    changes = {"controller.use": "persistence-mpc", "site.period": period}
    site = steadyhand.load(template("battery"), changes, advisors=[])
    with site.open(record=tmp_path / "run.db") as session:
        for _ in range(300):
            session.step()
    for first in (50, 100, 150, 200):
        assert replay(tmp_path / "run.db", from_tick=first).difference is None
