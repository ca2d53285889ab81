"""`steadyhand probe`, against served devices that are set up wrongly in one way each."""

import json
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from steadyhand.hal.probe.command import probe
from steadyhand.hal.probe.survey import probe_site
from steadyhand.runtime.emulation import serve_devices
from tests.devices import closed_port, device, equipped, free_port
from tests.garages import charger


def local(scheme="tcp"):
    return f"{scheme}://127.0.0.1:{free_port()}"


@contextmanager
def served(*devices, **settings):
    site = equipped(*devices, **{"fallback_a": 10} | settings)
    simulator = site.make_simulator()
    with serve_devices(site, simulator) as serving:
        yield serving.bench.devices, simulator


def run(at, profile, *options):
    done = CliRunner().invoke(probe, [at, "--profile", profile, "--timeout", "10s", *options])
    return done.exit_code, done.output


def test_it_shows_decoded_values_and_the_round_trip_and_writes_nothing():
    with served(device(at=(at := local()))) as (devices, _):
        devices["bay-1"].write = None
        status, output = run(at, "alfen-eve", "--json")
    report = json.loads(output)["devices"][at]
    assert (status, report["findings"]) == (0, [])
    assert (report["values"]["current_l3_a"], report["values"]["power_w"]) == (10, 6900)
    assert report["round_trip_ms"] > 0


def test_a_wrong_unit_id(monkeypatch):
    monkeypatch.setattr("steadyhand.hal.probe.examine._GUESS_TIMEOUT_S", 10)
    with served(device(at=(at := local()), unit=2)):
        status, output = run(at, "alfen-eve")
    assert status == 1
    assert "Wrong unit id? 1 does not answer as this model; 2 does." in output


def test_a_wrong_word_order(tmp_path):
    (tmp_path / "swapped.toml").write_text('extends = "alfen-eve"\nword_order = "low-first"')
    with served(device(str(tmp_path / "swapped.toml"), at := local())):
        status, output = run(at, "alfen-eve")
    assert status == 1
    assert "Wrong word order" in output
    assert 'word_order = "low-first"' in output


def test_an_echoing_adapter(tmp_path):
    at = f"rtu://{tmp_path}/line"
    with served(device("abb-terra-ac", f"{at}?echo=true")):
        assert "add echo=true" in run(at, "abb-terra-ac", "--timeout", "1s")[1]
        assert run(f"{at}?echo=true", "abb-terra-ac")[0] == 0


def test_a_watchdog_that_is_too_short():
    with served(device("abb-terra-ac", at := local())) as (devices, _):
        devices["bay-1"].held["watchdog"] = 1
        status, output = run(at, "abb-terra-ac")
        assert (status, "watchdog of 1 s is too short to keep fed" in output) == (1, True)
        assert "A mere read feeds its watchdog" in output
        devices["bay-1"].held["watchdog"] = 30
        output = run(at, "abb-terra-ac", "--period", "1min")[1]
        assert "too short for one write every period of 1 min" in output


def test_an_address_where_nothing_listens():
    with closed_port() as port:
        status, output = run(f"tcp://127.0.0.1:{port}", "alfen-eve")
    assert (status, "No connection. Check the address" in output) == (1, True)


def test_bad_arguments_name_the_option(command):
    done = command("probe", "tcp://", "--profile", "alfen")
    assert done.returncode == 2
    assert "ADDRESS: found 'tcp://'" in done.stderr
    assert "--profile: no profile is named 'alfen'. Did you mean alfen-eve?" in done.stderr


@pytest.mark.parametrize(
    ("wired", "stated", "part", "finding"),
    [
        ("L2-N", "L2-N", None, None),
        ("L2-N", "L1-N", "grid", 'That would fit if bay-1 had lines = "L2-N"'),
        ("L2-L3-L1", "L1-L2-L3", "grid", 'That would fit if bay-1 had lines = "L2-L3-L1"'),
        ("L1-L2-L3", "L1-N", "bay-1", "It draws 10 A on a terminal that its lines, L1-N, leave"),
    ],
)
def test_wiring_that_disagrees_with_the_site(wired, stated, part, finding):
    bay, meter = device(at=local(), timeout="10s"), device("eastron-sdm630", local(), timeout="10s")
    with served(bay, meter=meter, chargers=[charger(lines=wired, fallback_a=10)]) as (_, truth):
        if wired == "L2-L3-L1":  # rotation shows only with a car that uses one phase
            truth.cars.terminals[1:] = 0
        site = equipped(bay, meter=meter, chargers=[charger(lines=stated, fallback_a=10)])
        found = {name: r.findings for name, r in probe_site(site).items() if r.findings}
    assert list(found) == ([part] if part else [])
    assert not part or finding in found[part][0]
