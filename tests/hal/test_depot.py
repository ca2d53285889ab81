"""`steadyhand run` on four chargers behind 32 A, over real sockets and on the real clock."""

import json
import signal
from pathlib import Path

import pytest

from tests.alfens import SAFE_A, Alfen, peak_a
from tests.devices import eventually, launched

SITE = """
site = { period = "500ms" }
controller = { use = "fair-share" }
combiner = { use = "limits-only" }
advisors.swing = { use = "swing.py:Swing" }
[plant]
use = "garage"
line_to_neutral_v = 230
price = 0.25
unmet_penalty_per_kwh = 0.60
settle = "1.5s"
circuits.main = { limit_a = 32 }
"""
BAY = """
[plant.chargers.bay-{n}]
circuit = "main"
lines = "L1-L2-L3"
max_current_a = 32
fallback_a = 6
[devices.bay-{n}]
profile = "alfen-eve"
at = "{at}"
"""
SWING = """
class Swing:
    def __init__(self, plant):
        pass

    def propose(self, observation):
        return [14 if bay == observation.tick // 5 % 4 else 6 for bay in range(4)]
"""


@pytest.fixture
def chargers():
    started = [Alfen() for _ in range(4)]
    yield started
    for charger in started:
        charger.shutdown()
        charger.server_close()


@pytest.fixture
def site(tmp_path, chargers):
    bays = (BAY.format(n=n, at=charger.address) for n, charger in enumerate(chargers, start=1))
    (tmp_path / "swing.py").write_text(SWING)
    (tmp_path / "site.toml").write_text(SITE + "".join(bays))
    return tmp_path / "site.toml"


def test_the_draw_never_passes_the_limit_while_advice_swings_and_chargers_fail(site, chargers):
    first, second, third, _ = chargers
    with launched("run", site, "--json") as loop:
        eventually(lambda: first.pilot_a == 14)
        first.reboot()
        eventually(lambda: second.pilot_a == 14)
        second.silent = True  # it keeps its 14 A, so no other may have them
        assert any("bay-2: unreachable" in line for line in loop.stderr)
        second.silent = False
        eventually(lambda: second.pilot_a == 6 and 14 in (third.pilot_a, chargers[3].pilot_a))
        loop.send_signal(signal.SIGINT)
        summary = json.loads(loop.communicate()[0])
    assert loop.returncode == 0
    assert peak_a(chargers) == 32
    assert summary["limit_violations"] == 0
    assert [charger.pilot_a for charger in chargers] == [SAFE_A] * 4


def test_a_second_loop_is_refused_and_sigterm_commands_the_fallback(site, chargers, command):
    with launched("run", site, "--advisor", "none") as loop:
        eventually(lambda: all(charger.pilot_a == 8 for charger in chargers))
        alias = f"devices.bay-1.at={chargers[0].address.replace('127.0.0.1', 'localhost')}"
        second = command(
            "run", site, "--advisor", "none", "--set", alias, "--for=1s", "--record=2.db"
        )
        assert second.returncode == 1
        assert "bay-1: another loop on this machine already drives" in second.stderr
        assert [charger.pilot_a for charger in chargers] == [8] * 4
        loop.terminate()
        assert loop.wait() == 0
    assert [charger.pilot_a for charger in chargers] == [SAFE_A] * 4


def test_kill_9_leaves_no_process_no_connection_and_no_claim(site, chargers, command):
    with launched("run", site) as loop:
        eventually(lambda: any(charger.pilot_a == 14 for charger in chargers))
        tasks = Path(f"/proc/{loop.pid}/task").glob("*/children")
        children = [pid for task in tasks for pid in task.read_text().split()]
        loop.kill()
    assert children
    eventually(lambda: not any(map(alive, children)))
    eventually(lambda: not any(charger.sockets for charger in chargers))
    assert peak_a(chargers) <= 32
    assert command("run", site, "--advisor", "none", "--for", "500ms").returncode == 0


def test_observing_writes_nothing(site, chargers, command):
    observed = command("run", site, "--observe", "--advisor", "none", "--for", "1s", "--json")
    assert json.loads(observed.stdout)["plant"]["cars"] == 4
    assert [charger.writes for charger in chargers] == [0] * 4


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
