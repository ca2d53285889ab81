"""Advisors and the ledger, judged by the simulator."""

import numpy as np
import pytest

from benchmarks.lungs import Shut, by_name, replay_errors, rig, scores, worst_window


def test_the_fitted_model_replays_real_recordings(data):
    assert np.mean(replay_errors(data)) <= 1.1


def test_a_sealed_lung_rises_by_volume_over_compliance():
    simulator = rig(20, 50, overrides={"simulator.noise_cmh2o": 0}).make_simulator()
    pressures = []
    for tick in range(41):
        simulator.advance(tick * 0.01)
        pressures.append(simulator.read()[0])
        simulator.write(np.array([1.0, 0.0]))
    assert pressures[40] - pressures[20] == pytest.approx(0.2 * 1720 / 50)


@pytest.mark.parametrize("breathes", [(0, 0, 0), (0, 1, 0), (1, 0, 1), (1, 1, 1)])
def test_a_breath_spent_venting_scores_as_one_with_the_inlet_shut(breathes):
    simulator = rig().make_simulator()
    for tick in range(900):
        simulator.advance(tick * 0.01)
        simulator.write(np.array([0.0, not (breathes[tick // 300] and tick % 300 < 102)]))
    assert simulator.outcome().cost == pytest.approx(3 * (25 - 5), rel=0.02)


def test_the_identifier_beats_the_trusted_controller_even_just_after_a_swap():
    swap = {"simulator.swaps": [{"at": "5s", "resistance": 50, "compliance": 10}]}
    site = rig(20, 20, 25, swap)
    trusted, advised, swapped = scores(site, 3)
    assert trusted == pytest.approx(scores(rig(advisors=[]), 1)[0])
    assert advised < 0.25 * trusted
    assert swapped < 0.25 * trusted


def test_iterative_learning_improves_breath_by_breath():
    site = rig(advisors=["iterative-learning"], combiner="limits-only")
    first, *_, tenth = scores(site, 10)
    assert tenth < 0.5 * first


def test_the_shadow_is_close_to_a_separate_run_of_the_trusted_controller():
    booked = rig().simulate("9s")["budget"]["trusted_cost"]
    assert booked == pytest.approx(rig(advisors=[]).simulate("9s")["cost"], rel=0.02)


def test_a_shut_inlet_costs_no_more_than_allowance_and_stake():
    assert 0.3 < worst_window(rig(advisors=[by_name(Shut)]), rig(advisors=[]), 10) <= 1
