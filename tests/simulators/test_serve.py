"""`steadyhand serve`, driven by mbpoll, which is built on libmodbus."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.devices import closed_port, eventually, free_port, launched

SITE = Path(__file__).parents[2] / "docs/examples/testing/site.toml"


@contextmanager
def serving(*arguments):
    with launched("serve", SITE, "--json", *arguments) as server:
        assert any("Serving" in line for line in server.stderr)
        yield server


@pytest.fixture
def mbpoll(program):
    def poll(options, *more):
        line = [program("mbpoll"), "-0", "-1", "-B", "-o", "10", *options.split(), *map(str, more)]
        done = subprocess.run(line, capture_output=True, text=True, check=True)
        return [float(value) for value in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]

    return poll


def test_mbpoll_drives_two_sockets_over_tcp_and_is_judged(mbpoll):
    port = free_port()
    moves = [f"--set=devices.{n}.at=tcp://127.0.0.1:{port}" for n in ("left", "right")]
    with serving(*moves, "--only=left", "--only=right") as server:
        assert mbpoll(f"-p {port} -a 2 -t 4:float -r 1206 127.0.0.1") == [6]
        for unit in (1, 2):
            mbpoll(f"-p {port} -a {unit} -t 4:float -r 1210 127.0.0.1", 15)
        assert mbpoll(f"-p {port} -a 2 -t 4:float -r 320 -c 3 127.0.0.1") == [15, 15, 15]
        assert mbpoll(f"-p {port} -a 1 -t 4 -r 1201 127.0.0.1") == [0x4332]  # "C2"
        with pytest.raises(subprocess.CalledProcessError):
            mbpoll(f"-p {port} -a 1 -t 4 -r 9000 127.0.0.1")
        server.terminate()
        summary = json.loads(server.communicate()[0])
    assert summary["limit_violations"] == 1
    assert summary["plant"]["peak_load"] == pytest.approx(30 / 25)


@pytest.mark.parametrize("pair", [True, False], ids=["an existing port", "its own terminal"])
def test_mbpoll_drives_a_charger_and_a_meter_on_one_serial_line(mbpoll, program, tmp_path, pair):
    ours, theirs = tmp_path / "ours", tmp_path / ("theirs" if pair else "ours")
    at = f'at = "rtu://{ours}?baud=19200&parity=E"'
    devices = (
        f'--set=devices.left={{ profile = "heidelberg-energy-control", {at}, unit = 3 }}',
        f'--set=devices.grid={{ profile = "eastron-sdm630", {at}, unit = 4 }}',
    )
    ends = [f"pty,raw,echo=0,link={end}" for end in (ours, theirs)]
    with subprocess.Popen([program("socat"), *ends] if pair else ["true"]) as socat:
        try:
            eventually(lambda: not pair or (ours.exists() and theirs.exists()))
            with serving(*devices, "--only=left", "--only=grid") as server:
                rtu = "-m rtu -b 19200 -P none"
                mbpoll(f"{rtu} -a 3 -t 4 -r 261", theirs, 125)
                assert mbpoll(f"{rtu} -a 3 -t 3 -r 5 -c 4", theirs) == [7, 125, 125, 125]
                assert mbpoll(f"{rtu} -a 4 -t 3:float -r 6", theirs) == [12.5 + 6]
                server.terminate()
                assert server.wait() == 0
            assert ours.is_symlink() == pair
        finally:
            socat.kill()


def test_an_address_in_use_is_reported_by_device(command):
    with closed_port() as port:
        done = command(
            "serve", SITE, "--only=grid", f"--set=devices.grid.at=tcp://127.0.0.1:{port}"
        )
    assert done.returncode == 1
    assert f"grid cannot be served at tcp://127.0.0.1:{port}" in done.stderr
