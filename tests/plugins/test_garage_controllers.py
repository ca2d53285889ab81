import numpy as np
import pytest

from tests.garages import garage, observe


def proposal(controller, **stated):
    site = garage(3, limit_a=40, controller__use=controller)
    return site.make_controller().propose(observe(site.plant, **stated)).tolist()


def test_fair_share_is_even():
    assert sorted(proposal("fair-share")) == [13, 13, 14]


def test_fair_share_rotates_when_the_least_pilots_do_not_fit():
    site = garage(7, limit_a=13, site__period="30min")
    controller, seen, served = site.make_controller(), None, np.zeros(7)
    for _ in range(7):
        seen = observe(site.plant, seen)
        served += controller.propose(seen) > 0
    assert served.tolist() == [2] * 7


@pytest.mark.parametrize(
    ("controller", "expected"), [("earliest-deadline", [32, 0, 8]), ("least-laxity", [8, 32, 0])]
)
def test_priority_goes_by_deadline_or_by_slack(controller, expected):
    # At 22 kW the slack is 1.9 h, 1.3 h and 2.9 h.
    stated = {"departure_time": [2 * 3600, 4 * 3600, 3 * 3600], "requested_kwh": [2, 60, 2]}
    assert proposal(controller, **stated) == expected


def test_a_car_past_its_stated_departure_goes_to_the_back():
    stated = {"departure_time": [-60, 3600, 7200], "requested_kwh": 20}
    assert proposal("earliest-deadline", **stated) == [0, 32, 8]
