from pathlib import Path

import pytest

import steadyhand
from steadyhand.simulators import conformance

FAULTY = Path(__file__).with_name("faulty.py")
PLACES = {
    "Advisor": "advisors.it.use",
    "Controller": "controller.use",
    "Combiner": "combiner.use",
    "Plant": "plant.use",
    "Driver": "devices.it.driver",
    "Sink": "sinks.it.use",
}


@pytest.mark.parametrize(
    ("kind", "plugin", "test", "complaint"),
    [
        ("Advisor", "TooWide", "proposes_finite_actions_of_the_plants_shape", r"shape \(2,\)"),
        ("Advisor", "TooWide", "advises_from_a_process_of_its_own", "invalid"),
        ("Advisor", "Slow", "meets_its_deadline", "deadline is 0.5 ms"),
        ("Controller", "Unseeded", "a_seed_gives_one_result", "one seed differ"),
        ("Controller", "Forgetful", "carries_on_from_what_it_saved", "restored copy differs"),
        ("Combiner", "AssumesAdvice", "any_advice_gives_a_finite_action", "claims to follow"),
        ("Combiner", "Overflows", "any_advice_gives_a_finite_action", "out of range.*NaN"),
        ("Combiner", "KeepsNothing", "carries_on_from_what_it_saved", "restored copy differs"),
        ("Plant", "PassesNan", "projection_takes_anything_into_range_and_leaves_it_there", "nan"),
        ("Plant", "Unlimited", "no_advice_passes_a_limit", "limit violations"),
        ("Plant", "NoReserve", "its_reserve_holds", "reserve is too small"),
        ("Driver", "SharesItsArray", "reads_a_new_array_in_the_plants_layout", "reuses"),
        ("Driver", "Blocks", "neither_read_nor_write_waits_for_a_device", "deadline"),
        ("Driver", "OpensEarly", "building_it_touches_nothing", "opened something"),
        ("Sink", "RaisingSink", "takes_a_whole_run_without_failing", "planted"),
    ],
)
def test_a_planted_fault_fails(template, kind, plugin, test, complaint):
    overrides = {"combiner": {}, PLACES[kind]: f"{FAULTY}:{plugin}", "simulator.use": "linear"}
    site = steadyhand.load(template("linear"), overrides)
    with pytest.raises(AssertionError, match=complaint):
        getattr(getattr(conformance, f"{kind}Tests")(), f"test_{test}")(site)
