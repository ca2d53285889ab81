"""A battery in a garage: one loop and one ledger."""

import numpy as np
import pytest

import steadyhand
from steadyhand.simulators.garage.breakers import Breakers
from tests import loops
from tests.batteries import records

IDEAL = {"simulator.cars": "ideal", "simulator.battery": "ideal", "site.period": "15min"}


@pytest.fixture
def site(template):
    path = template("garage-battery")
    return lambda changes=None, **how: steadyhand.load(path, IDEAL | (changes or {}), **how)


def turncoat(then):
    return {"advisors": {"bad": {"use": "turncoat", "then": then}}}


def test_the_full_ratings_hold_and_discharge_is_never_headroom(site):
    crowded = site(turncoat("random") | {"simulator.parked": 6}, combiner="limits-only")
    found, summary = records(crowded, "1d")
    breakers = Breakers(crowded.plant.settings)
    for each in found:
        breakers.set_other_load("main", 1000 * each.applied[6] / 690)
        breakers.judge(np.tile(each.applied[:6], (3, 1)))
    assert breakers.violations == summary["limit_violations"] == 0
    assert breakers.peak_load > 0.95
    assert max(each.applied[:6].sum() for each in found if each.applied[6] < -9) <= 0.75 * 63


def test_the_ledger_is_the_sum_of_the_two_plants_own(site):
    same = {"advisors.planners.garage": "fair-share", "advisors.planners.battery": "price-quantile"}
    joined = site(same)
    plant = joined.document["plant"] | {"use": "garage", "circuits": {"main": {"limit_a": 47.25}}}
    del plant["battery"]
    alone = {"plant": plant, "controller": {"use": "fair-share"}, "simulator": {"cars": "ideal"}}
    chargers = site(alone, advisors=["fair-share"]).simulate("66h")["budget"]["trusted_cost"]
    summary = joined.simulate("66h")
    assert summary["plant"]["saving"] > 5 > -20 > chargers
    assert summary["budget"]["trusted_cost"] == pytest.approx(chargers - summary["plant"]["saving"])
    assert summary["cost"] == pytest.approx(site(advisors=[]).simulate("66h")["cost"])


def booked_costs(site):
    """Return the running cost with energy booked on delivery, and the basis of the allowance."""
    totals = []
    with site.open() as session:

        def note(_):
            figures = session.simulator.outcome().figures
            bill, saving = figures["bill"], figures["saving"]
            totals.append((bill - 0.6 * figures["delivered_kwh"] - saving, bill + saving))

        summary = session.run(5 * 86400, note)
    return *np.array(totals).T, summary


@pytest.mark.parametrize("then", ["low", "random"])
def test_the_promise_holds_in_every_window(site, then):
    trusted, basis, _ = booked_costs(site(advisors=[]))
    hostile = site(turncoat(then) | {"combiner.probation": False})
    costs, _, summary = booked_costs(hostile)
    terms = hostile.plant.terms()
    allowed = terms.allowance * np.maximum.accumulate(abs(basis)) + terms.drip * np.arange(
        basis.size
    )
    excess = costs - trusted - allowed
    assert 0.3 * terms.stake < (excess - np.minimum.accumulate(excess)).max() <= terms.stake
    assert summary["limit_violations"] == 0


def test_the_planners_beat_the_rules(site):
    assert site().simulate("4d")["cost"] < site(advisors=[]).simulate("4d")["cost"]


def test_chargers_and_inverter_run_over_the_wire_together(site):
    at = {"at": "tcp://127.0.0.1:1"}
    devices = {
        f"bay-{n}": {"profile": "alfen-eve", "at": f"tcp://127.0.0.1:{n + 1}"} for n in range(1, 7)
    }
    devices["battery"] = at | {"driver": "sunspec", "revert_after": "1h"}
    wired = site({"devices": devices, "simulator.start": "2025-06-02T08:00"}, advisors=[])
    direct = wired.simulate("4h")
    assert direct["plant"]["cycles"] > 0.1
    assert wired.simulate("4h", wire=True)["cost"] == pytest.approx(direct["cost"], abs=0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"plant.meters.site": {"circuit": "main", "includes_chargers": True}}, "for headroom"),
        ({"plant.battery.circuit": "mains"}, "Did you mean main"),
        ({"controller.battery": "battery-planner"}, "no controller is named 'battery-planner'"),
        ({"controller": {"use": "fair-share"}}, 'under "each"'),
        ({"controller": {"use": f"{loops.__file__}:Erratic"}}, 'needs controller.use = "each"'),
    ],
)
def test_what_would_break_the_independence_is_refused(site, changes, message):
    with pytest.raises(steadyhand.InputError, match=message):
        site(changes)
