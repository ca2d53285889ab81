import json
import tomllib

import numpy as np
import pytest
from scipy.signal import dlsim

import steadyhand
from steadyhand.plugins.advisors.excitation import Excitation
from steadyhand.plugins.controllers.exploring import BlackBox
from steadyhand.plugins.online.identification import from_states, ho_kalman
from steadyhand.plugins.studies.identify.fit import identify
from steadyhand.plugins.studies.identify.log import Log, Question, excited
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.spaces import Layout
from tests.loops import STABLE, costs, drive, site

A, B = np.array([[0.8, 0.2], [0, 0.7]]), np.array([[0.0], [1.0]])
GROWING = {"plant.a": [[1.1, 1], [0, 1.1]]}


def test_excitation_removes_the_bias_that_least_squares_keeps():
    shakes = np.random.default_rng(0).choice([-1.0, 1.0], (100_001, 1))
    drive_ = np.column_stack([shakes, 0.5 * np.sin(2 * np.pi * np.arange(100_001) / 64)])
    states = dlsim((A, np.column_stack([B, [1, 1]]), np.eye(2), np.zeros((2, 2)), 1), drive_)[2]

    def error(count, instrument):
        found = from_states(states[:count], shakes[:count], states[1 : count + 1], instrument)
        return np.linalg.norm(np.hstack(found) - np.hstack([A, B]), 2)

    for count, most in [(1000, 0.083), (10_000, 0.054), (100_000, 0.012)]:
        assert error(count, shakes[:count]) <= most
    assert error(100_000, None) == pytest.approx(0.13, abs=0.02)


def test_ho_kalman_recovers_the_eigenvalues():
    responses = [(np.linalg.matrix_power(A, k) @ B)[:1] for k in range(10)]
    assert sorted(np.linalg.eigvals(ho_kalman(responses, 2)[0])) == pytest.approx([0.7, 0.8])


def test_a_site_is_identified_through_its_budget_and_the_section_runs(command, template, tmp_path):
    result = command(
        "identify",
        template("linear"),
        "--set",
        "simulator.scale=0.1",
        "--set",
        "combiner.drip=10",
        "--for",
        "2s",
        "-o",
        "plant.toml",
    )
    assert result.returncode == 0, result.stderr
    plant = tomllib.loads((tmp_path / "plant.toml").read_text())["plant"]
    assert np.hstack([plant["a"], plant["b"]]) == pytest.approx(
        np.array([[1, 1, 0], [0, 1, 1]]), abs=0.02
    )
    assert site("linear", {"plant": plant, "simulator.scale": 0.1}).simulate("100ms")["cost"] < 20
    assert command("identify", "linear", "-o", "plant.toml").returncode == 2


def test_a_recording_is_identified_unless_nothing_excited_it(command, template):
    path, quiet = template("linear"), ("--for", "1s", "--set", "simulator.scale=0.1")
    shaken = (
        "--set",
        'advisors.it={use="excitation", around={use="lqr"}}',
        "--combiner",
        "limits-only",
    )
    command("sim", path, *quiet, *shaken, "--record", "shaken.db")
    command("sim", path, *quiet, "--record", "still.db")
    found = json.loads(command("identify", "shaken.db", "--json").stdout)
    assert found["error"] == pytest.approx([0.1, 0.1], rel=0.15)
    assert min(found["naive_error"]) > 1
    refused = command("identify", "still.db")
    assert refused.returncode == 2
    assert "did not move on their own" in refused.stderr


def test_the_standard_errors_cover_the_miss():
    found = identify(site("linear", STABLE | {"combiner.use": "limits-only"}), duration="1s")
    for name, truth in (("a", A), ("b", B)):
        miss = np.abs(found.plant[name] - truth).max()
        assert miss < 3 * found.standard_error[name] < 0.5


def test_a_test_lung_needs_its_delay_and_its_inspirations():
    loaded = site("ventilator", {"combiner.use": "limits-only"})
    pressure = {"fields": ["pressure_cmh2o"], "inputs": ["inlet"], "duration": "24s"}
    found = identify(loaded, during="inspiring", delay=3, **pressure)
    (_, late, *_), *passed_along = found.plant["a"]
    assert passed_along == [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]
    assert abs(found.plant["b"][0][0]) < 0.2 * late  # the valve has a dead time of one tick
    assert found.error[0] < 0.7 * found.naive_error[0]


def test_a_model_that_is_no_better_than_none_is_refused():
    loaded = site("linear", {"plant.a": [[0.999]], "plant.b": [[1e-6]], "plant.q": [[1]]})
    with pytest.raises(steadyhand.InputError, match="no better than none"):
        identify(loaded, duration="200ms")


def test_only_the_named_inputs_are_shaken_and_a_pid_does_not_keep_the_shake():
    plant = site("building").plant
    pid = {"use": "pid", "measured": "state", "ki": 1e-6}
    advisor = Excitation(plant, Excitation.Settings(around=pid, parts=["core"]))
    advisor.seed(np.random.default_rng(0))
    for tick in range(5):
        action = advisor.propose(seen := plant.imagine(0.0, tick))["action"]
        assert np.abs(action).tolist() == [0.1, 0, 0, 0, 0, 0]
        advisor.observe(steadyhand.Transition(seen, action, plant.imagine(0.0, tick + 1)))


def test_live_goes_through_the_devices(tmp_path):
    with pytest.raises(steadyhand.InputError, match="lists no devices"):
        identify(site(), live=True)
    box = {"driver": "framed", "port": str(tmp_path / "tty"), "baud": 921_600, "emulated": True}
    changes = {"site.period": "20ms", "simulator.scale": 0.01, "combiner.use": "limits-only"}
    loaded = site("linear", STABLE | changes | {"devices.box": box})
    layouts, shown = (Layout([loaded.plant.action.field]), loaded.plant.observation), 0
    for _ in range(30):  # a busy machine loses ticks, and advice
        log = Log(Question([], [], None, 1), *layouts)
        excited(loaded, log, 1.0, None, live=True)
        steps = log.steps()
        # The device has a clock of its own, so an input acts in this step or in the next.
        pushes = steps.following[:, 1:2] - A[1, 1] * steps.measured[:, 1:2]
        inputs = np.column_stack([steps.inputs, steps.measured[:, 2]])
        shown += ((np.abs(pushes - inputs) < 0.05) & (np.abs(inputs) > 0.5)).any(axis=1).sum()
        if shown >= 20:
            return
    pytest.fail("the excitation never showed in the device's readings")


def test_outputs_alone_give_the_response():
    overrides = STABLE | {"plant.c": [[1, 0]], "plant.q": [[1]], "simulator.scale": 0.01}
    loaded = site("linear", overrides, "pid", measured="output")
    found = identify(loaded, order=2)
    a, b, c = (np.array(found.plant[name]) for name in "abc")
    assert (c @ a @ a @ b).item() == pytest.approx(0.3, abs=0.03)
    assert found.error[0] < 0.2 * found.naive_error[0]
    with pytest.raises(steadyhand.InputError, match="--order"):
        identify(loaded)


def test_exploring_then_gpc_beats_the_lqr_that_knows_the_plant():
    overrides = STABLE | {"simulator.disturbance": "sine", "simulator.scale": 0.5}
    learnt, known = (
        costs(site("linear", overrides, name), 2500)[-500:].mean()
        for name in ("explore-then-gpc", "lqr")
    )
    assert learnt < 0.8 * known


@pytest.mark.parametrize(("pulse", "error", "peak"), [(100.0, 0.0235, 256), (1000.0, 0.0025, 2516)])
def test_black_box_pulses_find_a_stabilising_gain(pulse, error, peak):
    plant, peaks = site("linear", GROWING).plant, []
    for seed in range(100):
        controller, rng = (
            BlackBox(plant, BlackBox.Settings(pulse=pulse)),
            np.random.default_rng(seed),
        )
        controller.seed(rng)
        turns = rng.uniform(0, 2 * np.pi, 3)
        run = drive(plant, controller, np.column_stack([np.cos(turns), np.sin(turns)]))
        assert np.linalg.norm(controller.rough[0] - plant.model.a, 2) <= error
        assert np.abs(np.linalg.eigvals(plant.model.a - plant.model.b @ controller.gain)).max() < 1
        peaks.append(np.linalg.norm(run[-1].after["state"]))
    assert max(peaks) == pytest.approx(peak, rel=0.01)


def test_black_box_ends_as_well_as_lqr_and_survives_a_restart():
    loaded = site("linear", GROWING | {"simulator.scale": 0.5}, "black-box")
    known = costs(site("linear", GROWING | {"simulator.scale": 0.5}), 1500)[1000:].mean()
    assert costs(loaded, 1500)[1000:].mean() < 1.1 * known
    first, second = loaded.make_controller(), loaded.make_controller()
    seen = drive(loaded.plant, first, np.zeros(700))[-1].after
    second.restore(first.save())
    assert second.propose(seen) == first.propose(seen)


def test_black_box_refuses_devices_and_tight_limits():
    with pytest.raises(steadyhand.InputError, match="pass the input limits"):
        site("linear", {"plant.input_high": [50]}, "black-box")
    plant = site().plant
    plant.context = Context(1, None, has_devices=True)
    with pytest.raises(steadyhand.InputError, match="simulation only"):
        BlackBox(plant, BlackBox.Settings())
