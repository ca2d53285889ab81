import os
import subprocess
import time
from contextlib import ExitStack

import pytest

import steadyhand
from benchmarks.lungs import FullOpen, by_name, rig
from steadyhand.hal.serial import firmware
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.emulation import serve_devices
from steadyhand.runtime.faults import Fault
from steadyhand.simulators.terminal import open_line
from tests.conftest import COMMAND
from tests.garages import garage

FAST = {"driver": "framed", "port": "rig.tty", "baud": 12_000_000, "latency": "0"}


def until(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.002)


def test_a_rig_breathes_the_same_with_and_without_the_wire():
    site = rig()
    assert site.simulate("4.5s", wire=True)["plant"] == pytest.approx(
        site.simulate("4.5s")["plant"]
    )


def test_it_serves_a_linear_plant(template):
    site = steadyhand.load(template("linear"), {"devices.box": FAST})
    assert site.simulate("200ms", wire=True)["cost"] == pytest.approx(
        site.simulate("200ms")["cost"]
    )


def test_it_serves_a_garage_with_a_device_for_each_charger(template):
    path = template("garage")
    direct = steadyhand.load(path, advisors=[])
    devices = {name: FAST | {"port": name} for name in direct.plant.action.field.parts}
    wired = steadyhand.load(path, {"devices": devices}, advisors=[]).simulate("12h", wire=True)
    assert wired["limit_violations"] == 0
    expected = direct.simulate("12h")["plant"]["delivered_kwh"]
    assert wired["plant"]["delivered_kwh"] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("kind", ["silence", "corrupt-frame", "reboot", "sentinel"])
def test_a_failed_line_vents_the_rig_within_100_ms(kind):
    site = rig(50, 10, 35, {"controller.kp": 5}, advisors=[])
    with site.open(wire=True) as session:
        for _ in range(20):
            session.step()
        assert session.simulator.valves[1] == 0
        session.equipment.inject(Fault(kind=kind, device="rig"))  # just after a command
        records = [session.step() for _ in range(11)]
        assert session.simulator.valves == (0, 1)
        assert records[1].applied[0] == 0
        session.equipment.heal(None)
        assert "sensor" in [session.step() for _ in range(300)][-1].alarms
        assert session.simulator.valves == (0, 1)
        assert session.summary()["limit_violations"] == 0


def test_it_rides_out_short_faults_under_hostile_advice():
    kinds = ["silence", "corrupt-frame", "reboot"]
    faults = [
        {"kind": kinds[n % 3], "device": "rig", "at": f"{33 + 97 * n}ms", "lasting": f"{5 + n}ms"}
        for n in range(40)
    ]
    overrides = {"faults": faults, "devices.rig": FAST}
    site = rig(50, 10, 35, overrides, advisors=[by_name(FullOpen)], combiner="limits-only")
    records = []
    summary = site.simulate("4.2s", watch=records.append)
    assert 30 < summary["plant"]["peak_cmh2o"] <= 40
    assert sum(not record.observation["fresh"] for record in records) > 40
    assert not records[-1].observation["latch"]


def test_kill_9_in_mid_inspiration_vents_the_served_rig(template, tmp_path):
    path = template("ventilator")
    path.write_text(
        f"{path.read_text()}\n[devices]\nrig = {{ driver = 'framed', port = 'rig.tty' }}"
    )
    site = steadyhand.load(path)
    simulator, writes = site.make_simulator(), []
    write = simulator.write
    simulator.write = lambda action: (write(action), writes.append(simulator.read()[2:].tolist()))
    with serve_devices(site, simulator):
        # A latch on a stalled machine would end the breathing early, so each try has a new loop.
        for _ in range(5):
            writes.clear()
            loop = subprocess.Popen([COMMAND, "run", path, "--advisor", "none", "--for", "4s"])
            until(lambda loop=loop: any(inlet for _, inlet, _ in writes) or loop.poll() is not None)
            loop.kill()
            loop.wait()
            until(lambda: simulator.valves == (0, 1))
            if len(writes) > 2 and writes[-2][1:] == [0, 0]:
                break
    (commanded_s, *_), (lapsed_s, *_), (vented_s, *vented) = writes[-3:]
    assert vented == [0, 1]
    assert lapsed_s - commanded_s == pytest.approx(0.012)
    assert vented_s - commanded_s == pytest.approx(0.09)


@pytest.fixture
def board(tmp_path):
    """A driver, and a function that plugs in a board and answers what the driver has sent."""
    site = rig(overrides={"devices.rig": FAST | {"port": str(tmp_path / "tty")}}, advisors=[])
    (driver,) = site.make_drivers()
    ticks = iter(range(10**6))
    with ExitStack() as cable:

        def plug_in(safe=(0, 1), readings=(7.0,)):
            line = open_line(tmp_path / "tty", cable, 115_200)
            device = firmware.Device(lambda: readings, firmware.Outputs(list, safe, [0], 90_000))

            def pressure():
                driver.write(site.plant.safe(None))
                with ExitStack() as attempt:
                    attempt.push(lambda kind, *_: kind and issubclass(kind, OSError))
                    os.write(line, device.step(0, os.read(line, 4096)) + device.step(10_000, b""))
                return driver.read(Tick(next(ticks), 0, 0, time.monotonic_ns()))[0]

            return pressure

        yield plug_in, cable
        driver.close(site.plant.safe(None))


def test_an_unplugged_adapter_is_one_fault_and_is_opened_again(board, caplog):
    plug_in, cable = board
    pressure = plug_in()
    assert pressure() == 7
    cable.close()
    driver_only = plug_in()
    until(lambda: driver_only() == 7)
    assert ["cannot be used" in caplog.messages[0], "open again" in caplog.messages[1]] == [1, 1]
    assert len(caplog.messages) == 2


@pytest.mark.parametrize(
    ("firmware_has", "remedy"),
    [({"safe": (0, 0)}, "safe=[0, 1], lapsing=[0]"), ({"readings": (7, 8)}, "Check `readings`")],
)
def test_the_wrong_firmware_is_not_believed(board, caplog, firmware_has, remedy):
    pressure = board[0](**firmware_has)
    assert pressure() != 7
    assert remedy in caplog.text


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({"baud": 9600}, "devices.rig.baud: an exchange takes"),
        ({"readings": ["presure_cmh2o"]}, "Did you mean pressure_cmh2o"),
        ({"outputs": ["inlet"]}, "needs one device, which takes inlet and outlet"),
    ],
)
def test_mistakes_are_found_before_the_port_is_touched(device, message):
    with pytest.raises(steadyhand.InputError, match=message):
        rig(overrides={"devices.rig": FAST | device}, advisors=[])


def test_a_charger_that_does_not_report_whether_a_car_is_there_is_refused():
    with pytest.raises(steadyhand.InputError, match=r"no device reads plugged\.bay-1"):
        garage(1, devices={"bay-1": FAST | {"readings": ["pilot_a.bay-1"]}})


def test_observing_reads_the_rig_and_never_commands_it(template):
    path = template("ventilator")
    site = steadyhand.load(path, {"devices.rig": FAST | {"latency": "5ms"}}, advisors=[])
    simulator = site.make_simulator()
    with serve_devices(site, simulator), site.open(real_time=True, observe=True) as session:
        until(lambda: (seen := session.step().observation)["fresh"] and seen.tick > 10)
    assert simulator.read()[2] == 0  # its only command is the one at power-on
