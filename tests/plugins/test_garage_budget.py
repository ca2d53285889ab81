"""The garage's promise, judged against a separate run of the trusted controller alone."""

from datetime import datetime

import pytest

import steadyhand
from benchmarks import garage_advisors
from benchmarks.garage_cases import CASES, Run
from steadyhand.plugins.controllers.fair_share import FairShare
from tests.garages import charger, garage, observe

BARE = {"combiner.probation": False, "combiner.guard": False}
CROWDED = {"simulator.cars": "ideal", "simulator.busy": 2, "plant.cap_kw": 16, "combiner.stake": 5}


def runs(path, overrides, advisor, duration_s):
    advisors = ([], [f"{garage_advisors.__file__}:{advisor}"])
    return [Run(steadyhand.load(path, overrides, advisors=each), duration_s) for each in advisors]


@pytest.mark.parametrize(
    ("advisor", "period", "hours"),
    [
        ("Nothing", "5min", 60),
        ("DearestHours", "15min", 100),
        ("NeverFinish", "5min", 60),
        ("StarveEveryFifth", "5min", 60),
        ("LargestFirst", "20s", 10),
    ],
)
def test_hostile_advice_spends_the_stake_and_no_more(template, advisor, period, hours):
    overrides = CROWDED | BARE | {"site.period": period}
    alone, hostile = runs(template("garage"), overrides, advisor, 3600 * hours)
    assert 0.2 < hostile.worst_window(alone) <= 1
    assert hostile.summary["limit_violations"] == 0


@pytest.mark.parametrize(("period", "duration"), [("5min", "3d"), ("10s", "5h")])
def test_the_shadow_is_the_controller_run_alone(template, period, duration):
    path, overrides = template("garage"), CROWDED | {"site.period": period}
    alone = steadyhand.load(path, overrides, advisors=[]).simulate(duration)["plant"]
    copied = steadyhand.load(path, overrides | BARE, advisors=["fair-share"]).simulate(duration)
    booked = alone["bill"] - 0.4 * alone["delivered_kwh"]
    assert copied["budget"]["trusted_cost"] == pytest.approx(booked, rel=0.005)
    assert copied["advice"]["altered"] == 0


def test_the_guard_keeps_a_starved_car_near_the_shadow(tmp_path):
    (tmp_path / "a.py").write_text(
        "class Favourite:\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [32, 0]\n"
    )
    site = garage(
        [charger(lines="L1-N")] * 2,
        site__period="5min",
        simulator__cars="ideal",
        advisors__a__use=f"{tmp_path}/a.py:Favourite",
        combiner__stake=1000,
    )
    with site.open() as session:
        records = [session.step() for _ in range(120)]
    behind_kwh = [
        r.tick.index / 12 * 16 * 0.23 - r.observation["delivered_kwh"][1] for r in records
    ]
    assert 5 < max(behind_kwh) <= 10
    assert records[-1].reason == "the guard made up a shortfall"


def test_a_replay_is_spread_over_ticks_at_a_short_period(tmp_path, monkeypatch):
    """A car is starved for hours and then stops at once, so all those hours are run again."""
    site = garage([charger()] * 2, site__period="100ms", advisors__a__use="turncoat")
    calls, propose = [], FairShare.propose
    monkeypatch.setattr(FairShare, "propose", lambda *a: calls.append(1) or propose(*a))
    plant, seen, most = site.plant, None, 0
    account = plant.account(site.make_controller, plant.terms())

    def tick(pilots, after_ticks):
        nonlocal seen, most
        first, before = seen is None, len(calls)
        seen = observe(plant, seen, pilots, after_ticks, current_l1_a=[0, pilots[1]])
        statement = account.settle(seen, None if first else seen["pilot_a"])
        most = max(most, len(calls) - before)
        return statement

    for _ in range(100):
        tick([0, 16], 3000)
    statements = [tick([6, 16], 1) for _ in range(700)]
    revision = max(statements, key=lambda statement: statement.withdrawn)
    assert revision.withdrawn >= 100
    assert most <= 4
    # With the first car known to want nothing, the second has had all 32 A.
    assert revision.entries[50].trusted_cost == pytest.approx(-0.35 * 32 * 0.69 / 12)


def test_the_planner_learns_only_from_charges_that_ended_before_the_start(template, tmp_path):
    def advice(day):
        rows = [f"bay-01,2025-{day} 08:00,2025-{day} 08:{n % 40 + 10},1" for n in range(400)]
        (tmp_path / "h.csv").write_text(
            "\n".join(["charger,arrival,departure,delivered_kwh", *rows])
        )
        history = {"advisors.planner.history": str(tmp_path / "h.csv")}
        return steadyhand.load(path, CROWDED | history).simulate("8h")["cost"]

    path = template("garage")
    unlearnt = steadyhand.load(path, CROWDED).simulate("8h")["cost"]
    assert advice("06-03") == unlearnt != advice("06-01")


def test_with_no_history_the_planner_follows_what_drivers_state(tmp_path):
    day = "2024-05-13"
    (path := tmp_path / "s.csv").write_text(
        "charger,arrival,departure,delivered_kwh,requested_kwh,estimated_departure\n"
        f"bay-1,{day} 01:00,{day} 02:00,20,20,{day} 02:00\n"
        f"bay-2,{day} 01:00,{day} 06:00,30,30,{day} 06:00\n"
    )
    site = garage(
        2,
        site__period="5min",
        simulator={"sessions": str(path), "cars": "ideal", "start": datetime(2024, 5, 13)},
        plant__price=[{"starting": {"00:00": 0.3, "03:00": 0.1}}],
        advisors__a__use="garage-planner",
        combiner__use="limits-only",
    )
    assert site.simulate("7h")["cost"] == pytest.approx(0.3 * 20 + 0.1 * 30, rel=0.01)


@pytest.mark.parametrize(("name", "cost", "saving"), [("C30", 1370, 0.04), ("J195", 2600, 0.025)])
def test_four_real_weeks(data, name, cost, saving):
    case = CASES[name]
    alone, advised = case.run({}, 28, "none"), case.run({}, 28)
    assert alone.cost == pytest.approx(cost, rel=0.03)
    assert advised.saving(alone) >= saving
    assert advised.worst_window(alone) <= 1
    assert 0.99 < case.worst_load(advised) <= 1 + 1e-9
    assert advised.summary["limit_violations"] == 0


@pytest.mark.parametrize("min_off", ["2min", "10min"])
def test_a_pause_is_priced_for_the_whole_minimum_off_time(tmp_path, min_off):
    """The advisor drains most of the stake slowly, and then pauses every car at once."""
    (tmp_path / "a.py").write_text(
        "class Drain:\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [6 * (observation.tick < 90)] * 4\n"
    )
    site = {"limit_a": 128, "site__period": "10s", "simulator__cars": "ideal"}
    alone = Run(garage(**site), 2400)
    drain = {"advisors__a__use": f"{tmp_path}/a.py:Drain", "plant__min_off": min_off}
    assert 0.8 < Run(garage(**site, **drain), 2400).worst_window(alone) <= 0.91


def test_no_less_is_promised_than_the_error_of_the_shadow(template):
    path = template("garage")
    default = steadyhand.load(path).plant.terms().stake

    def promise(stake):
        return steadyhand.load(path, {"combiner.stake": stake}).make_combiner().describe()[0]

    assert promise(default / 5).endswith(f"plus a stake of {default / 5:.2f}.")
    assert f"plus {default / 10 + default / 200:.2f}, since a stake of" in promise(default / 20)
