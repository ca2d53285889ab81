import pytest

import steadyhand
from benchmarks.lungs import rig


def run(kind, duration, at="3.3s", lasting=None, **lung):
    fault = {"kind": kind, "at": at, **({"lasting": lasting} if lasting else {})}
    overrides = {"simulator.faults": [fault], "controller.ki": 0.5, **lung.pop("overrides", {})}
    records = []
    rig(overrides=overrides, advisors=[], **lung).simulate(duration, watch=records.append)
    return records


def test_a_sound_rig_raises_no_alarm():
    assert not any(record.alarms for record in run("leak", "7s", at="1h"))


@pytest.mark.parametrize(
    ("kind", "alarm"),
    [
        ("disconnection", "disconnection"),
        ("lost-supply", "low pressure"),
        ("blocked-outlet", "PEEP"),
    ],
)
def test_a_fault_raises_its_alarm_and_its_end_clears_it(kind, alarm):
    records = run(kind, "9.5s", at="2.9s", lasting="3.2s" if alarm == "PEEP" else "2s")
    assert alarm in records[605].alarms
    assert alarm not in records[-1].alarms


@pytest.mark.parametrize("allowed", [[1, 100], [900, 1000]])
def test_a_breath_of_the_wrong_size_raises_the_volume_alarm(allowed):
    records = run("leak", "1.5s", at="1h", overrides={"plant.tidal_volume_ml": allowed})
    assert "volume" in records[-1].alarms


@pytest.mark.parametrize("kind", ["occlusion", "stuck-inlet"])
def test_high_pressure_latches_the_safe_state(kind):
    records = run(kind, "7s", at="3.15s", lasting="1s")
    latched = next(n for n, record in enumerate(records) if "high pressure" in record.alarms)
    assert latched < 415
    assert all(list(record.applied) == [0, 1] for record in records[latched:])


def test_a_stuck_sensor_latches_after_five_seconds():
    records = run("frozen-sensor", "6s", at="500ms")
    assert "sensor" not in records[540].alarms
    assert "stuck" in records[560].alarms["sensor"]


def test_every_mistake_in_the_plant_is_named():
    mistakes = {
        "plant.pip_cmh2o": 36,
        "plant.lung.resistance": [50, 5],
        "plant.valve.curve": [[0, 0], [0.5, 1], [1, 0.9]],
        "plant.valve.lag": ["1ms", "2ms", "3ms"],
    }
    with pytest.raises(steadyhand.InputError) as error:
        rig(overrides=mistakes, advisors=[])
    assert {problem.place for problem in error.value.problems} == set(mistakes)


def test_a_restart_clears_the_latch(tmp_path):
    records, recording = [], tmp_path / "run.sqlite"
    with rig(advisors=[]).open(real_time=True, record=recording) as session:
        session.simulator.lung.inner_cmh2o = 200
        latched = [session.step() for _ in range(3)][-1].observation
    rig(advisors=[]).run("100ms", record=recording, watch=records.append)
    assert records[-1].observation.tick > latched.tick
    assert (bool(latched["latch"]), bool(records[-1].observation["latch"])) == (True, False)
