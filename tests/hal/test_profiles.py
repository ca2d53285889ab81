"""Each profile against register values written out by hand from its maker's map.

The driver and the emulation share a profile, and would share its mistakes.
"""

import math

import pytest

from steadyhand.hal.profiles.files import load_profile
from steadyhand.runtime import registry
from steadyhand.runtime.problems import InputError
from steadyhand.simulators.modbus.profiled import Profiled, ProfileWire
from tests.devices import CHARGERS, Literal, device, emulated, equipped, true_pilots, wired

# Every charger has a car that draws 15.5, 15 and 14.5 A under a limit of 16 A, and has counted
# 1234.5 kWh (0x12D644 Wh). The loop then asks for 20 A, and on stopping for 0.
ALFEN = {
    "holding": {
        300: [3, 0, 0, 0, 250],
        306: [0x4366, 0] * 3,
        320: [0x4178, 0, 0x4170, 0, 0x4168, 0],
        344: [0x4621, 0xB800],
        374: [0x4132, 0xD644, 0, 0],
        1200: [1, 0x4332, 0, 0, 0, 0, 0x4180, 0, 0, 0, 0x4180, 0, 0, 0, 1, 3],
    }
}
KEBA = {
    "holding": {
        1000: [0, 3],
        1004: [0, 7, 0, 0, 0, 15500, 0, 15000, 0, 14500],
        1036: [0x00BC, 0x5EA8],
        1100: [0, 16000],
        1600: [0, 10000, 0, 0],
    }
}
ABB = {
    "holding": {
        0x4006: [0, 32000, 0, 0, 0, 0x111, 0, 0x8400, 0, 16000, 0, 15500, 0, 15000, 0, 14500],
        0x4016: [0, 2300, 0, 2300, 0, 2300, 0, 10350, 0x0012, 0xD644, 120],
    }
}
HEIDELBERG = {
    "input": {4: [0x0107, 7, 155, 150, 145, 310, 230, 230, 230], 14: [10350], 17: [0x12, 0xD644]},
    "holding": {257: [0], 261: [160, 100]},
}
VESTEL = {
    "input": {1000: [2, 1], 1004: [3], 1008: [15500], 1010: [15000], 1012: [14500]}
    | {1036: [0, 12345]},
    "holding": {2000: [10], 2002: [600], 5004: [16], 6000: [0]},
}
PHOENIX = {
    "input": {100: [0x0043], 108: [230, 0] * 3 + [15, 0, 15, 0, 14, 0, 10120, 0]},
    "holding": {528: [16], 904: [0xD644, 0x0012]},
    "coil": {400: [1]},
}
WALLBE = PHOENIX | {"holding": {528: [160], 2980: [0xD644, 0x0012, 0, 0]}}
SDM630 = {"input": {0: [0x4366, 0] * 3 + [0x4178, 0, 0x4170, 0, 0x4168, 0]}}
VESTEL_WRITES = {5004: [20], 6000: [1], 2000: [0], 2002: [20]}
CASES = {
    "alfen-eve": (1, ALFEN, {1210: [0x41A0, 0]}, (1210, [0, 0])),
    "keba-p30": (
        255,
        KEBA,
        {5004: [20000], 5014: [1], 5016: [0], 5018: [60], 5020: [1]},
        (5014, [0]),
    ),
    "abb-terra-ac": (1, ABB, {0x4100: [0, 20000], 0x4106: [60]}, (0x4100, [0, 0])),
    "heidelberg-energy-control": (
        1,
        HEIDELBERG,
        {261: [200], 262: [0], 257: [15000], 258: [4]},
        (261, [0]),
    ),
    "vestel-evc04": (255, VESTEL, VESTEL_WRITES, (5004, [0])),
    "webasto-unite": (255, VESTEL, VESTEL_WRITES, (5004, [0])),
    "phoenix-ev-eth": (255, PHOENIX, {528: [20], 400: [1]}, (400, [0])),
    "wallbe": (255, WALLBE, {528: [200], 400: [1]}, (400, [0])),
}


@pytest.fixture
def literally(monkeypatch):
    """Puts literal registers in the place of one part's emulated device."""

    def place(unit, tables, name="bay-1"):
        def emulate(part, settings):
            return Literal(part, unit, tables) if part.name == name else Profiled(part, settings)

        monkeypatch.setattr(ProfileWire, "emulate", staticmethod(emulate))

    return place


def test_every_installed_profile_has_a_literal_case():
    assert {*CASES, "eastron-sdm630"} == set(registry.names("profile"))
    assert set(CHARGERS) == set(CASES)


@pytest.mark.parametrize("profile", CASES)
def test_a_charger_is_read_commanded_and_armed_as_its_map_says(literally, profile):
    unit, tables, writes, last_write = CASES[profile]
    literally(unit, tables)
    with wired(device(profile), limit_a=20) as run:
        first = run.step()[0].readings
        run.advance("45s")
        written = emulated(run).written
        assert dict(written) == writes
    assert written[-1] == last_write
    amperes = [15, 15, 14] if "coil" in tables else [15.5, 15, 14.5]
    assert [first[f"current_l{n}_a"][0] for n in "123"] == pytest.approx(amperes)
    assert (first["plugged"][0], first["pilot_a"][0]) == (1, pytest.approx(16))
    assert first["energy_kwh"][0] == pytest.approx(1234.5)


def test_the_meter_is_read_as_its_map_says(literally):
    literally(1, SDM630, "grid")
    with wired(device(), meter=device("eastron-sdm630")) as run:
        last = run.advance("30s")[-1].readings
    assert [last[f"meter_l{n}_a"][0] for n in "123"] == [15.5, 15, 14.5]


def test_a_read_that_is_refused_for_its_gaps_is_split_once(literally):
    literally(1, ALFEN)
    with wired(device()) as run:
        assert (run.advance("20s").readings("current_l1_a") == 15.5).all()
        assert emulated(run).refusals == 1


def test_a_device_is_used_without_its_optional_points(literally):
    literally(1, {"holding": {1201: [0x4232, 0, 0, 0, 0, 0x4180, 0]}})
    with wired(device()) as run:
        readings = run.step(3)[-1].readings
    assert readings["plugged"][0] == 1
    assert math.isnan(readings["current_l1_a"][0])


def test_a_phoenix_unit_taken_for_a_wallbe_is_never_written_to(literally):
    literally(255, PHOENIX)
    with wired(device("wallbe")) as run:
        assert run.advance("20s").alarmed == {"bay-1"}
    assert emulated(run).written == []


@pytest.mark.parametrize(
    ("profile", "point", "words", "value"),
    [
        ("alfen-eve", "plugged", [0x4100, 0, 0, 0, 0], 0),
        ("alfen-eve", "plugged", [0x4231, 0, 0, 0, 0], 1),
        ("alfen-eve", "plugged", [0xFFFF] * 5, math.nan),
        ("alfen-eve", "current_l2_a", [0xFFFF, 0xFFFF], math.nan),
        ("alfen-eve", "current_l2_a", [0x7F80, 0], math.nan),
        ("keba-p30", "plugged", [0, 3], 0),
        ("keba-p30", "power_w", [0x009D, 0xEDB0], 10350),
        ("keba-p30", "enabled", [0, 5], 0),
        ("abb-terra-ac", "plugged", [0, 0x8000], 0),
        ("abb-terra-ac", "voltage_l1_v", [0, 2301], 230.1),
        ("heidelberg-energy-control", "plugged", [3], 0),
        ("heidelberg-energy-control", "plugged", [99], math.nan),
        ("heidelberg-energy-control", "board_c", [0xFFCE], -5),
        ("vestel-evc04", "plugged", [1], 0),
        ("vestel-evc04", "current_l1_a", [0xFFFF], math.nan),
        ("phoenix-ev-eth", "plugged", [0x0041], 0),
        ("eastron-sdm630", "power_w", [0xC21C, 0], -39),
        ("eastron-sdm630", "meter_l1_a", [0, 0x4178], math.nan),
    ],
)
def test_states_signs_and_sentinels(profile, point, words, value):
    model = load_profile(profile)
    decoded = model.points[point].decode(words, model.word_order)
    assert decoded == pytest.approx(value, nan_ok=True)


OWN = """
title = "Shed charger"
[points]
plugged = { address = 0, required = true }
pilot_a = { address = 1, scale = 0.5, required = true }
[writes]
pilot_a = { address = 1, scale = 0.5, value = "command" }
"""


def test_a_users_own_profile_drives_a_device_and_check_says_it_has_no_watchdog(tmp_path):
    (tmp_path / "shed.toml").write_text(OWN)
    own = device(str(tmp_path / "shed.toml"))
    assert "has no watchdog" in equipped(own).check()[-1]
    with wired(own, limit_a=20) as run:
        run.step(2)
        assert true_pilots(run) == [20]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("0.5, value", "0.05, value", "writes.pilot_a: points.pilot_a reads this register with"),
        ("plugged", "Pluged", "its point Pluged fills no reading. Did you mean plugged?"),
        ("plugged", "state", "Shed charger has no point plugged, which this part needs"),
    ],
)
def test_a_slip_that_would_go_unnoticed_in_a_profile_is_refused(tmp_path, right, wrong, words):
    (tmp_path / "shed.toml").write_text(OWN.replace(right, wrong))
    with pytest.raises(InputError, match=words):
        equipped(device(str(tmp_path / "shed.toml")))


def test_every_mistake_in_a_profile_is_reported_with_its_file_and_place(tmp_path):
    path = tmp_path / "shed.toml"
    path.write_text(OWN.replace("address = 0", "adress = 0").replace("0.5, value", "0, value"))
    with pytest.raises(InputError) as raised:
        equipped(device(str(path)))
    assert f"{path}: points.plugged.adress: unknown setting. Did you mean address?" in str(
        raised.value
    )
    assert f"{path}: writes.pilot_a: a scale of 0" in str(raised.value)


@pytest.mark.parametrize(
    ("devices", "settings", "expected"),
    [
        ([device("alfen-eva")], {}, "devices.bay-1.profile: no profile is named 'alfen-eva'. Did"),
        ([device("eastron-sdm630")], {}, "devices.bay-1.profile: Eastron SDM630 takes no pilot_a"),
        ([device()], {"meter": device()}, "devices.grid.profile: Alfen Eve takes a command"),
        ([device(at="10.0.0.1:502")], {}, "devices.bay-1.at: found '10.0.0.1:502'. Write"),
        ([device(at="tcp://box:70000")], {}, "devices.bay-1.at: found"),
        ([device(at="rtu://line?baud=96")], {}, "devices.bay-1.at: found baud=96. Choose"),
        ([device(at="rtu://line", unit=0)], {}, "devices.bay-1.unit: on RTU, 0"),
        ([device(at="tcp://box")] * 2, {}, "devices.bay-2.unit: bay-1 is unit 1 at tcp://box:502"),
        ([device(at="rtu://a?baud=4800"), device(at="rtu://a", unit=2)], {}, "another baud rate"),
        ([device("keba-p30", watchdog="10s")], {}, "no time to feed that. Give 15 s or more."),
        ([device("wallbe", watchdog="10s")], {}, "devices.bay-1.watchdog: Wallbe has no watchdog"),
        ([device("heidelberg-energy-control", watchdog="2min")], {}, "can hold 65.535 s at most"),
        ([device(emulated="yes")], {}, "devices.bay-1.emulated: found 'yes'"),
        ([device()], {"devices__b": device(at="tcp://box")}, "b: the plant has no such part"),
        ([device()], {"plant__meters__grid": {"circuit": "main", "includes_chargers": True}},
         "devices.grid: this part of the plant has no device"),
        ([device()], {"faults": [{"kind": "silence", "device": "bay1"}]},
         "faults.0.device: no device is named 'bay1'. Did you mean bay-1?"),
        ([device()], {"faults": [{"kind": "silence"}]}, "faults.0: say which part"),
    ],
)  # fmt: skip
def test_a_mistake_in_a_device_is_named_with_its_remedy(devices, settings, expected):
    with pytest.raises(InputError) as raised:
        equipped(*devices, **settings)
    assert expected in str(raised.value)
