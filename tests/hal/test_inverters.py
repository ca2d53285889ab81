"""SunSpec and Victron, over the wire. pysunspec2's client is the independent peer."""

import json
import math
import signal
import socket
import subprocess
import time
from itertools import cycle
from types import SimpleNamespace

import pytest
from sunspec2.modbus.client import SunSpecModbusClientDeviceTCP

import steadyhand
from steadyhand.hal.modbus.address import parse_address
from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.probe.survey import probe_devices
from steadyhand.hal.profiles.writer import STORED_WRITES_PER_DAY
from steadyhand.hal.sunspec.settings import SunSpecSettings
from steadyhand.simulators.battery.sunspec import SunSpecWire
from steadyhand.simulators.modbus.served import Served
from steadyhand.simulators.modbus.server import Emulated
from steadyhand.simulators.modbus.world import Part
from tests.batteries import home, records
from tests.conftest import COMMAND

AT = "tcp://127.0.0.1:1"  # a simulation moves it to a free port
SUNSPEC = {"driver": "sunspec", "at": AT}
BOTH = SUNSPEC | {"meter_positive": "import"}
LAYOUTS = {
    "704": {"battery": BOTH | {"control": 704}},
    "124": {"battery": SUNSPEC | {"control": 124, "meter_positive": "export"}},
    "meter apart": {"battery": SUNSPEC, "meter": BOTH | {"unit": 200}},
    "eastron": {"battery": SUNSPEC, "meter": {"profile": "eastron-sdm630", "at": AT, "unit": 2}},
    "victron": {"battery": {"driver": "victron", "at": AT}},
}
COMMANDED = ["704", "124", "victron"]


def steady(devices, **changes):
    """A home that draws 2 kW, which self-consumption covers."""
    steadily = {"site__period": "10s", "simulator__load": 2, "simulator__solar": 0}
    return home(devices=devices, **steadily | changes)


def steps(session, count):
    return [session.step() for _ in range(count)][-1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dump(Emulated):
    def __init__(self, part, registers, base, unit):
        self.part, self.units, self.fields = part, (unit,), ()
        self.registers, self.base = registers, base

    def read(self, unit, table, address, count):
        if not 0 <= address - self.base <= len(self.registers) - count:
            raise RefusedError(2)
        return self.registers[address - self.base :][:count]

    def write(self, unit, table, address, words):
        pytest.fail("a probe must not write")

    def reboot(self):
        pass


def probed(registers, base=40000, unit=1):
    site = home()

    def place(world):
        yield parse_address(AT, None), Dump(Part(world, "battery", {}, 0), registers, base, unit)

    with Served(site.plant, site.make_simulator(), place, anywhere=True) as served:
        at = served.addresses["battery"].split()[0]
        return probe_devices({"it": SunSpecSettings(at=at, timeout="20s")})["it"]


def dump(data, name):
    return json.loads((data / f"battery/sunspec-dumps/{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "point", "watts"),
    [
        ("sma_sb36_2023", "101.W", 1080),
        ("sma_sb36_2025_may", "101.W", 3680),
        ("sma_sb36_2025_night", "101.W", math.nan),
        ("fimer_pvs_2024", "103.W", 141_380),
        ("solaredge_se3000h_2019", "101.W", 509.2),
    ],
)
def test_real_inverters_decode_to_their_published_power(data, name, point, watts):
    recorded = dump(data, name)
    report = probed(recorded["registers"])
    assert report.values[point] == pytest.approx(watts, nan_ok=True)
    listed = ", ".join(str(model[0]) for model in recorded["models"])
    assert report.notes[0] == f"SunSpec models: {listed}."
    assert not any("commands it" in note for note in report.notes)


def test_the_700_series_decodes_as_pysunspec2_does(data):
    from sunspec2.device import Model

    recorded = dump(data, "EMULATED_dersec_7xx")
    report = probed(recorded["registers"])
    for model_id, point in ((701, "W"), (701, "Hz"), (713, "SoC")):
        _, address, length = next(m for m in recorded["models"] if m[0] == model_id)
        words = recorded["registers"][address - 40000 :][: length + 2]
        theirs = Model(model_id, 0, length, data=b"".join(w.to_bytes(2) for w in words))
        assert report.values[f"{model_id}.{point}"] == pytest.approx(theirs.points[point].cvalue)


@pytest.mark.parametrize(("base", "unit"), [(0, 1), (50000, 126)])
def test_probe_finds_the_base_and_the_unit_by_itself(base, unit):
    meter = [203, 105, *[0] * 105]
    meter[18], meter[22] = 0x10000 - 39, 0xFFFF  # -39, times ten to the -1
    report = probed([0x5375, 0x6E53, 64999, 1, 7, *meter], base, unit)
    assert (report.unit, report.values["203.W"]) == (unit, pytest.approx(-3.9))


def test_probe_says_when_a_device_is_not_sunspec():
    assert "no SunSpec marker" in probed([1, 2, 3, 4]).findings[0]


@pytest.fixture
def served():
    port = free_port()
    site = steady({"battery": BOTH | {"at": f"tcp://127.0.0.1:{port}"}})
    simulator = site.make_simulator()
    with SunSpecWire.serve(site, simulator) as running:
        inverter = running.bench.devices["battery"]
        yield SimpleNamespace(port=port, simulator=simulator, inverter=inverter)


def test_pysunspec2_scans_and_drives_the_emulated_inverter(served, command):
    client = SunSpecModbusClientDeviceTCP(1, "127.0.0.1", served.port, timeout=20)
    client.scan()
    assert [model.model_id for model in client.model_list] == [1, 103, 124, 701, 704, 713, 802, 203]
    assert client.models[713][0].SoC.cvalue == pytest.approx(50, abs=1)
    control, measured = client.models[704][0], client.models[701][0]
    control.WSetMod.value, control.WSet.cvalue, control.WSetEna.value = 1, -1500, 1
    control.write()
    until(lambda: measured.read() or pytest.approx(-1500) == measured.W.cvalue)
    control.WSetEna.value = 0
    control.write()
    rates = client.models[124][0]
    rates.ChaGriSet.value, rates.OutWRte.cvalue, rates.StorCtl_Mod.value = 1, -50, 2
    rates.write()
    assert served.simulator.command_kw == pytest.approx(2.5)
    client.close()
    result = command("probe", f"tcp://127.0.0.1:{served.port}", "--timeout", "20s")
    assert (result.returncode, "model 704 commands it" in result.stdout) == (0, True)


def test_after_kill_9_the_inverter_reverts_by_itself(served, template):
    device = f'driver="sunspec", at="tcp://127.0.0.1:{served.port}", meter_positive="import"'
    options = ["--set", f'devices.battery={{{device}, revert_after="1s"}}', "--advisor", "none"]
    line = [COMMAND, "run", template("battery"), "--set", "site.period=200ms", *options]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as loop:
        try:
            until(lambda: served.simulator.command_kw == pytest.approx(-2, abs=0.1))
        finally:
            loop.send_signal(signal.SIGKILL)
    until(lambda: math.isnan(served.simulator.command_kw))
    assert served.inverter.get(704, "WSetEna") == 0


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_day_costs_the_same_over_the_wire(layout):
    devices = LAYOUTS[layout]
    if layout != "victron":
        devices = devices | {"battery": devices["battery"] | {"revert_after": "2h"}}
    site = home(devices=devices, controller__use="persistence-mpc")
    direct, wired = site.simulate("1d"), site.simulate("1d", wire=True)
    assert direct["plant"]["cycles"] > 0.5
    assert wired["cost"] == pytest.approx(direct["cost"], abs=0.01)
    assert wired["limit_violations"] == 0


def test_check_says_which_devices_cannot_revert():
    def said(device):
        return steady({"battery": device}).check()[-1]

    assert "reverts to its own rule within 80 s" in said(BOTH)
    assert "cannot revert by itself" in said(BOTH | {"revert_after": "0"})
    assert "cannot revert by itself" in said(LAYOUTS["victron"]["battery"])


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ({"battery": SUNSPEC}, "devices.meter: this part of the plant has no device"),
        ({"battery": SUNSPEC, "meter": SUNSPEC | {"unit": 2}}, "meter_positive: missing"),
        ({"battery": BOTH, "meter": BOTH | {"unit": 2}}, "another device reads this part too"),
    ],
)
def test_the_meter_needs_exactly_one_device_and_its_sign(devices, message):
    with pytest.raises(steadyhand.InputError, match=message):
        steady(devices)


@pytest.mark.parametrize("layout", COMMANDED)
def test_stopping_hands_the_battery_back_to_its_own_rule(layout):
    site = steady(LAYOUTS[layout], controller__use="price-quantile")
    with site.open(wire=True) as session:
        steps(session, 3)
        assert session.simulator.command_kw == 0
    assert session.simulator.command_kw == (
        -2 if layout == "victron" else pytest.approx(math.nan, nan_ok=True)
    )


@pytest.mark.parametrize("layout", COMMANDED)
@pytest.mark.parametrize("kind", ["silence", "reboot", "sentinel"])
def test_a_lost_reading_is_never_a_number_and_the_whole_state_is_resent(layout, kind):
    fault = {"kind": kind, "device": "battery", "at": "25s", "lasting": "100s"}
    changes = {"controller__use": "price-quantile", "faults": [fault]}
    seen, _ = records(steady(LAYOUTS[layout], **changes), "200s", wire=True)
    assert math.isnan(seen[8].readings["battery_pct"][0])
    assert "no usable reading" in seen[8].alarms["battery"]
    # Left to its own rule, it would go on covering the load.
    assert seen[-1].readings["battery_kw"] == pytest.approx(0, abs=0.01)
    assert not seen[-1].alarms


def test_a_lost_meter_idles_the_battery():
    fault = {"kind": "silence", "device": "meter", "at": "25s"}
    seen, _ = records(steady(LAYOUTS["meter apart"], faults=[fault]), "100s", wire=True)
    assert [each.readings["battery_kw"][0] for each in (seen[2], seen[-1])] == [-2, 0]
    assert "meter" in seen[-1].alarms


@pytest.mark.parametrize("layout", COMMANDED)
def test_a_command_that_is_accepted_and_ignored_raises_an_alarm(layout):
    fault = {"kind": "ignored-command", "device": "battery"}
    # It starts out covering the load, and is told to rest.
    site = steady(LAYOUTS[layout], faults=[fault], controller__use="price-quantile")
    seen, _ = records(site, "100s", wire=True)
    assert "does not follow" in seen[-1].alarms["battery"]


@pytest.mark.parametrize("load_kw", [-0.039, 0.2, 3, 40])
def test_export_is_negative_and_any_size_is_scaled(load_kw):
    limits = {"plant__import_limit_kw": 50, "simulator__load": 0, "simulator__solar": -load_kw}
    seen, _ = records(steady(LAYOUTS["704"], **limits), "40s", wire=True)
    net_kw = [each.observation["net_load_kw"] for each in seen]
    assert net_kw == pytest.approx([load_kw] * 4, rel=1e-3)


@pytest.mark.parametrize("layout", ["704", "124"])
def test_stored_registers_are_written_once_and_the_timer_is_kept_fed(layout):
    site = home(devices=LAYOUTS[layout], site__period="5min", controller__use="price-quantile")
    with site.open(wire=True) as session:
        session.run(3600)
        assert max(session.equipment.bench.devices["battery"].flash_writes.values()) == 1
        assert session.summary()["plant"]["cycles"] == 0  # its own rule never took over


def test_a_timer_that_will_not_hold_is_given_up_on_and_nothing_is_commanded(caplog):
    with steady(LAYOUTS["704"]).open(wire=True) as session:
        inverter = session.equipment.bench.devices["battery"]
        write = inverter.write
        inverter.write = lambda *request: write(*request) or inverter.set(704, "WSetRvrtTms", 0)
        steps(session, 10)
        assert inverter.flash_writes["WSetRvrtTms"] == STORED_WRITES_PER_DAY
        assert inverter.get(704, "WSetEna") == 0
    assert "does not keep its reversion timer" in caplog.text


def test_a_gx_under_external_control_is_named_as_the_cause(caplog):
    with steady(LAYOUTS["victron"]).open(wire=True) as session:
        session.equipment.bench.devices["battery"].ess_mode = 3
        assert "battery" in steps(session, 4).alarms
    assert "ESS is set to external control" in caplog.text


def test_a_scale_factor_that_changes_with_every_request_does_no_harm():
    with steady(LAYOUTS["704"]).open(wire=True) as session:
        inverter, factors = session.equipment.bench.devices["battery"], cycle([0, 1, 2])

        def show(model_id, name, value):
            if name == "W" and model_id == 203:
                inverter.set(203, "W_SF", factor := next(factors))
                inverter.set(203, "W", round((value + 1000) / 10**factor))
            else:
                usual(model_id, name, value)

        usual, inverter._show = inverter._show, show
        assert [session.step().observation["net_load_kw"] for _ in range(6)][1:] == [3] * 5
