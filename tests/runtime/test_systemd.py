import socket
import subprocess
from pathlib import Path

import pytest

import steadyhand
from benchmarks.processes import PATIENCE_S, Running
from steadyhand.runtime.systemd import notifying

UNIT = Path(__file__).parents[2] / "deploy/steadyhand.service"


@pytest.fixture
def manager(monkeypatch):
    """A socket in place of systemd's, with a watchdog of 20 s."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")  # the kernel picks a name in the abstract namespace
        listener.settimeout(PATIENCE_S)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "20000000")
        yield listener


def heard(manager):
    messages = []
    while "STOPPING=1" not in (message := manager.recv(4096).decode().split("\n")):
        messages.append(message)
    return messages


def simulate(template, period_s, duration):
    site = steadyhand.load(template("linear"), {"site.period": f"{period_s}s"}, advisors=[])
    with notifying(period_s) as notify:
        return site.simulate(duration, watch=notify)


def test_ticks_feed_the_watchdog_four_times_a_timeout(manager, template):
    simulate(template, 1, "30s")
    messages = heard(manager)
    assert ["READY=1" in message for message in messages] == [True] + 5 * [False]
    assert all("WATCHDOG=1" in message for message in messages)


def test_a_slow_loop_lengthens_the_watchdog(manager, template):
    simulate(template, 300, "10min")
    assert "WATCHDOG_USEC=900000000" in heard(manager)[0]


def test_a_manager_that_does_not_listen_holds_up_no_tick(manager, template):
    assert simulate(template, 10, "10000s")["ticks"] == 1000


def test_run_is_ready_after_its_first_tick(manager, template, tmp_path):
    with Running(tmp_path, "run", template("linear"), "--advisor", "none") as running:
        assert "READY=1" in manager.recv(4096).decode()
        running.process.terminate()
        heard(manager)
        assert running.process.wait() == 0


def test_the_unit_is_sound_and_hardened(program):
    analyse = program("systemd-analyze")
    verified = subprocess.run(
        [analyse, "verify", "--recursive-errors=no", UNIT], capture_output=True
    )
    assert (verified.returncode, verified.stderr) == (0, b"")
    security = [analyse, "security", "--offline=true", "--threshold=25", UNIT]
    assert subprocess.run(security, capture_output=True).returncode == 0
