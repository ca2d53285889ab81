"""Site files and commands, through the installed program."""

import json
import os
import signal
import subprocess

import pytest

import steadyhand
from steadyhand.runtime import registry
from tests.conftest import COMMAND


def edit(path, *replacements):
    text = path.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text)


@pytest.mark.parametrize("name", registry.names("template"))
def test_every_template_passes_check_and_simulates(command, tmp_path, name):
    assert command("init", name, "here").returncode == 0
    assert command("check", "here/site.toml").returncode == 0
    period_s = steadyhand.load(tmp_path / "here").settings.period
    result = command("sim", "here/site.toml", "--for", f"{20 * period_s}s", "--json")
    summary = json.loads(result.stdout)
    assert (summary["ticks"], summary["overruns"], summary["limit_violations"]) == (20, 0, 0)
    assert {"followed", "altered", "late", "invalid", "restarts"} <= summary["advice"].keys()
    assert result.stderr == ""


def test_init_overwrites_nothing(command, template):
    path = template("linear")
    before = path.read_text()
    assert command("init", "garage", path.parent).returncode == 2
    assert path.read_text() == before


@pytest.mark.parametrize("verb", ["check", "sim", "run"])
def test_every_mistake_is_reported_at_once_with_its_place_and_remedy(command, template, verb):
    path = template("garage")
    edit(
        path,
        ("Los_Angeles", "Los_Angelos"),
        ('period = "5min"', "period = 5"),
        ('"fair-share"', '"fair_share"'),
        ('# history = "sessions.csv"', 'history = "gone.csv"'),
        ("# stake = 20", "stake = -1"),
        ("[simulator]", "[simulater]"),
        ("limit_a = 80", "limit_a = true"),
        ("max_current_a", "max_curent_a"),
        ('bay-02 = { circuit = "north"', 'bay-02 = { circuit = "nort"'),
        ('"L3-L1"', '"L3-L4"'),
        ('"08:00"', '"8 o\'clock"'),
    )
    result = command(verb, path)
    assert (result.returncode, result.stdout) == (2, "")
    for expected in (
        "site.timezone: no time zone is named 'America/Los_Angelos'. Did you mean America/Los_An",
        "site.period: 5 is no duration. Give a unit",
        "controller.use: no controller is named 'fair_share'. Did you mean fair-share?",
        "advisors.planner.history: there is no file",
        "combiner.stake: found -1",
        "simulater: unknown setting. Did you mean simulator?",
        "plant.circuits.north.limit_a: found True",
        "plant.chargers.bay-01.max_curent_a: unknown setting. Did you mean max_current_a?",
        "plant.chargers.bay-02.circuit: no circuit is named 'nort'. Did you mean north?",
        "plant.chargers.bay-03.lines: found 'L3-L4'",
        "plant.price.0.starting",
    ):
        assert f"{path}: {expected}" in result.stderr
    assert all(line.startswith(str(path)) for line in result.stderr.splitlines())


def test_a_typo_does_not_hide_overloading_fallbacks(template):
    path = template("garage")
    path.write_text(path.read_text().replace("fallback_a = 0", "fallback_a = 16"))
    edit(path, ("max_current_a", "max_curent_a"))
    with pytest.raises(steadyhand.InputError, match=r"(?s)max_curent_a.*all fall back"):
        steadyhand.load(path)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--for", "soon"], "no duration"),
        (["--for", "0s"], "longer than zero"),
        (["--set", "site"], "KEY=VALUE"),
        (["--set", "site.period.x=1"], "period is a value"),
        (["--set", "plant.circuits.main.parent=north"], "feed each other"),
        (["--set", "plant.unmet_penalty_per_kwh=0.2"], "at least 0.2754"),
        (["--set", "combiner.allowance=0"], "trust never returns"),
        (["--set", "advisors.planner.histroy=1"], "Did you mean history?"),
        (["--set", "plant=3"], "plant: found 3"),
        (["--advisor", "absent.py:A"], "there is no file"),
        (["--advisor", "absent.py"], "name the class too"),
        (["--controller", "lqr"], "it needs a state-space model"),
        (["--controller", "garage-planner"], "no controller is named"),
    ],
)
def test_bad_options_exit_with_2(command, template, arguments, expected):
    result = command("sim", template("garage"), *arguments)
    assert result.returncode == 2
    assert expected in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"[site\n", "line 1"),
        (b"\xff\xfe[\x00", "UTF-8"),
        (b"", "plant"),
        (b"a=" + b"[" * 9999, "nested over 20 deep"),
    ],
    ids=["syntax", "encoding", "empty", "deep"],
)
def test_a_file_that_is_no_site_is_named(tmp_path, content, expected):
    (path := tmp_path / "x.toml").write_bytes(content)
    with pytest.raises(steadyhand.InputError, match=f"x.toml: .*{expected}"):
        steadyhand.load(path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_long_period_at_once_with_a_summary(template, number):
    line = [COMMAND, "run", template("garage"), "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as loop:
        next(logged for logged in loop.stderr if logged.startswith("Mode"))
        loop.send_signal(number)
        assert json.loads(loop.communicate(timeout=60)[0])["ticks"] == 1
    assert loop.returncode == 0


def test_a_strangers_package_is_found_and_a_broken_one_stops_nothing(template, tmp_path):
    for name, source in {
        "good": "import steadyhand\n"
        "@steadyhand.hookimpl\n"
        "def steadyhand_controllers(): return {'one': 'good:One'}\n"
        "class One:\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [1.0]\n",
        "broken": "import no_such_module",
    }.items():
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[steadyhand]\n{name} = {name}\n")

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            [COMMAND, *arguments], env=environment, capture_output=True, text=True
        )

    listing = run("plugins")
    assert ["controller", "one", "good"] in [line.split() for line in listing.stdout.splitlines()]
    assert "broken: its plugins cannot be loaded" in listing.stderr
    assert run("sim", template("linear"), "--controller", "one", "--for", "5ms").returncode == 0


def test_a_section_of_the_wrong_type_does_not_discredit_the_others(template):
    with pytest.raises(steadyhand.InputError) as error:
        steadyhand.load(template("linear"), {"controller": "lqr"})
    assert {problem.place for problem in error.value.problems} == {"controller", "controller.use"}
