import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lungs import FullOpen, by_name, hostile_peak, rig
from steadyhand.plugins.plants.ventilator.valve import Drive
from steadyhand.runtime.spaces import Observation


def open_wide(site, ticks, stamped=True):
    """Yield each observation of a loop that asks for a full inlet."""
    simulator, plant = site.make_simulator(), site.plant
    observation, action = None, plant.safe(None)
    for tick in range(ticks):
        simulator.advance(tick * 0.01)
        values = simulator.read()
        values[1:] = values[1:] if stamped else np.nan
        observation = plant.estimate(
            observation, Observation(plant.readings, values, tick, 0), action
        )
        action = plant.project(observation, np.ones(2)).action
        simulator.write(action)
        yield observation, simulator


def peak(site, ticks=400, stamped=True):
    *_, (_, simulator) = open_wide(site, ticks, stamped)
    return simulator.outcome().figures["peak_cmh2o"]


@pytest.fixture(scope="module")
def breath():
    site = rig()
    return site.plant, [observation for observation, _ in open_wide(site, 110)]


@given(st.integers(0, 109), st.floats(), st.floats())
def test_any_advice_ends_feasible_and_stays_so(breath, tick, inlet, outlet):
    plant, observation = breath[0], breath[1][tick]
    action = plant.project(observation, np.array([inlet, outlet])).action
    assert 0 <= action[0] <= observation["inlet_ceiling"]
    assert action[1] in (0, 1)
    assert not (action[0] and action[1])
    assert list(plant.project(observation, action).action) == list(action)


def test_the_safe_action_vents_even_in_mid_inspiration(breath):
    plant, observations = breath
    assert list(plant.project(observations[50], plant.safe(None)).action) == [0, 1]


def test_the_valve_model_is_a_first_order_lag():
    drive = Drive.shut().commanded(0.5, -0.02, -0.02, validity_s=0.012)
    least, most = drive.openings(np.array([-0.01, 0.0]), np.array([0.021]))
    rise = [1 - np.exp(-10 / 21), (1 - np.exp(-12 / 21)) * np.exp(-8 / 21)]
    assert least == pytest.approx(0.5 * np.array(rise))
    assert most == pytest.approx(least)


@pytest.mark.parametrize("seed", range(8))
def test_hostile_advice_on_a_late_loop_never_passes_the_limit(seed):
    assert hostile_peak(seed, breaths=8) <= 40


def test_the_hostile_runs_do_catch_a_guard_that_is_told_too_little():
    assert hostile_peak(1, breaths=8, overrides={"simulator.lag": "15ms"}) > 40


@pytest.mark.parametrize(("resistance", "compliance"), [(5, 10), (50, 10), (5, 50), (50, 50)])
def test_on_time_a_full_inlet_stays_within_two_of_pip(resistance, compliance):
    assert 30 < peak(rig(resistance, compliance, pip=30)) <= 32


def test_a_rig_without_time_stamps_is_guarded_too():
    slow = {"plant.validity": "30ms", "plant.link_delay": "5ms"}
    assert 30 < peak(rig(50, 10, 35, slow), stamped=False) <= 37


@pytest.mark.parametrize("at", ["50ms", "400ms", "2.9s"])
def test_a_frozen_sensor_cannot_lead_it_past_the_limit(at):
    frozen = {"simulator.faults": [{"kind": "frozen-sensor", "at": at}]}
    assert peak(rig(50, 10, 35, frozen)) <= 40


def test_the_trusted_controller_passes_through_the_guard():
    summary = rig(50, 10, overrides={"controller.kp": 5}, advisors=[]).simulate("3s")
    assert 24 < summary["plant"]["peak_cmh2o"] <= 27


def test_hard_limits_hold_with_no_ledger():
    site = rig(50, 10, 35, advisors=[by_name(FullOpen)], combiner="limits-only")
    summary = site.simulate("4s")
    assert summary["limit_violations"] == 0
    assert 35 < summary["plant"]["peak_cmh2o"] <= 37
