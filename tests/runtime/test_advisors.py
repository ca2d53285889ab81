"""Advisors that misbehave, each in a real process."""

import json
import os
import subprocess
import textwrap

import numpy as np
import pytest

import steadyhand
from steadyhand.runtime.advisors import seat
from steadyhand.runtime.advisors.plan import ReplyFormat
from tests.conftest import COMMAND


@pytest.fixture
def advised(template, tmp_path):
    """Loads the linear site with an advisor whose `propose` has the given body."""

    def load(body, extra="", combiner="limits-only", **settings):
        source = "import os, sys, time\nimport numpy as np\nclass A:\n"
        source += "    def __init__(self, plant): self.seen = []\n"
        source += textwrap.indent(textwrap.dedent(extra), "    ")
        source += "\n    def propose(self, observation):\n" + textwrap.indent(body, " " * 8)
        (tmp_path / "a.py").write_text(source)
        overrides = {f"advisors.A.{key}": value for key, value in settings.items()}
        overrides |= {"site.period": "1s", "combiner": {"use": combiner}}
        return steadyhand.load(path, overrides, advisors=[f"{tmp_path}/a.py:A"])

    path = template("linear")
    return load


def applied(site, duration):
    records = []
    summary = site.simulate(duration, watch=records.append)
    return [record.applied[0] for record in records], summary


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("raise KeyError('oops')", "KeyError: 'oops'"),
        ("return [float('nan')]", "NaN"),
        ("return [1.0, 2.0]", "shape (2,) where (1,) is needed"),
        ("return 'words'", "could not convert"),
        ("return None", "NaN"),
        ("return np.sqrt([-1 + 0j])", "complex numbers"),
        ("return np.ones(2**29)[:1]", "MemoryError"),
    ],
)
def test_bad_advice_is_counted_logged_once_and_replaced(advised, caplog, body, complaint):
    site = advised(body)
    summary = site.simulate("20s")
    assert (summary["advice"]["invalid"], summary["modes"]["trusted"]) == (20, 20)
    assert summary["cost"] == steadyhand.load(site.path).simulate("20ms")["cost"]
    assert caplog.text.count(complaint) == 1


@pytest.mark.parametrize("way", ["os._exit(3)", "sys.exit()", "os.kill(os.getpid(), 11)"])
def test_one_that_dies_is_restarted_and_heard_again(advised, way):
    advice = advised(f"if observation.tick == 3: {way}\nreturn [0.0]").simulate("10s")["advice"]
    assert (advice["restarts"], advice["followed"], advice["absent"]) == (1, 9, 1)


def test_restarts_back_off(advised):
    assert advised("os._exit(1)").simulate("31s")["advice"]["restarts"] == 4  # at 1, 3, 7 and 15


def test_one_that_hangs_is_killed_and_after_three_times_benched(advised, monkeypatch):
    monkeypatch.setattr(seat, "HUNG_AFTER_S", 0.2)
    summary = advised("time.sleep(1000)").simulate("50s")
    assert summary["ticks"] == 50
    assert (summary["advice"]["late"], summary["advice"]["restarts"]) == (3, 2)


def test_on_the_wall_clock_a_slow_advisor_is_late_and_the_controller_acts(advised):
    site = advised("time.sleep(1000)", deadline="10ms")
    summary = steadyhand.Site(site.path, site.document | {"site": {"period": "50ms"}}).run("1s")
    assert summary["advice"]["late"] + summary["advice"]["absent"] == summary["ticks"]
    assert summary["modes"]["trusted"] == summary["ticks"] > 0


def test_prints_are_counted_and_leave_json_whole(advised, command, tmp_path):
    site = advised("print('{' * 5000); os.write(1, b'\\x1b[2J\\n'); return [0.0]")
    result = command("sim", site.path, "--advisor", "a.py:A", "--for", "200ms", "--json")
    assert json.loads(result.stdout)["advice"]["printed_lines"] >= 400
    assert len(result.stderr) < 5000
    assert "\x1b" not in result.stderr


def test_garbage_on_the_channel_takes_the_advisor_down(advised):
    summary = advised("os.write(int(sys.argv[1]), b'\\xff' * 64); return [0.0]").simulate("3s")
    assert (summary["ticks"], summary["advice"]["followed"]) == (3, 0)


@pytest.mark.parametrize("body", [b"", np.array([np.inf]).tobytes(), np.zeros(2).tobytes()])
def test_the_loop_checks_a_reply_again_itself(body):
    with pytest.raises(ValueError, match=r"length|NaN"):
        ReplyFormat(1, 1, b"{}").parse(0, body, with_trial=False)


def test_it_runs_in_another_process_at_lower_priority(advised):
    actions, _ = applied(advised(f"return [os.nice(0) * (os.getpid() != {os.getpid()})]"), "1s")
    assert actions == [min(19, os.nice(0) + 10)]


def test_it_learns_from_what_was_applied_and_not_from_what_it_proposed(advised):
    observe = "def observe(self, transition): self.seen.append(transition.applied[0])"
    actions, _ = applied(
        advised("return [-self.seen[-1] / 2 if self.seen else 1e9]", observe), "3s"
    )
    assert actions == [10_000, -5000, 2500]


def test_a_slow_advisor_returns_a_plan(advised):
    site = advised("return [[observation.tick + row / 10] for row in range(3)]", every=3)
    assert applied(site, "6s")[0] == [0, 0.1, 0.2, 3, 3.1, 3.2]


def test_declared_outputs_come_with_the_action(advised):
    site = advised("return {'action': [0.0], 'q': np.eye(2)}", "outputs = {'q': (2, 2)}")
    with site.open() as session:
        assert session.step().advice[0].extras["q"].tolist() == [[1, 0], [0, 1]]


def test_a_seed_gives_one_result_and_advice_does_not_change_the_disturbance(template):
    path = template("linear")
    noisy = {"advisors.a": {"use": "turncoat", "then": "random"}, "plant.input_high": [9]}
    costs = [steadyhand.load(path, noisy, seed=seed).simulate("50ms")["cost"] for seed in (1, 1, 2)]
    assert costs[0] == costs[1] != costs[2]
    same = [steadyhand.load(path, advisors=names).simulate("50ms") for names in ([], ["lqr"])]
    assert same[0]["cost"] == pytest.approx(same[1]["cost"])
    assert same[1]["advice"]["followed"] == 50


def test_one_that_cannot_be_built_fails_check_but_does_not_stop_the_loop(advised):
    site = advised("return [0.0]", "def seed(self, rng): raise OSError('no weights')")
    with pytest.raises(steadyhand.InputError, match=r"advisors.A: cannot start: .*no weights"):
        site.check()
    assert site.simulate("2s")["modes"]["trusted"] == 2


def test_probation_ends_when_the_advice_is_good_again(advised):
    good = "-observation['state'] @ [0.422, 1.244]"
    site = advised(f"return [{good} + 5 * (observation.tick < 50)]", combiner="budget")
    records = []
    site.simulate("1000s", watch=records.append)
    assert records[40].reason == "the advisor is on probation"
    assert {record.mode for record in records[500:]} == {"advised"}


def test_its_own_children_die_with_the_loop(advised, tmp_path):
    """The child holds a lock for as long as it lives."""
    lock = tmp_path / "lock"
    site = advised(
        "if not self.seen and not os.fork():\n"
        f"    import fcntl; fcntl.flock(held := open({str(lock)!r}, 'w'), fcntl.LOCK_EX)\n"
        "    print('forked'); time.sleep(60); os._exit(0)\n"
        "self.seen.append(1); return [0.0]"
    )
    line = [COMMAND, "run", site.path, "--advisor", "a.py:A", "--set", "site.period=50ms"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as loop:
        next(logged for logged in loop.stderr if "forked" in logged)
        loop.kill()
    assert subprocess.run(["flock", "--timeout", "20", lock, "true"]).returncode == 0


def test_control_starts_without_one_that_hangs_at_import(advised, monkeypatch):
    monkeypatch.setattr(seat, "VERDICT_WITHIN_S", 0.1)
    with advised("return [0.0]", "time.sleep(1000)").open(real_time=True) as session:
        assert session.step().reason == "A: it is starting"
