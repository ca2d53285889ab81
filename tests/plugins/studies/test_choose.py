import json
import shlex
from itertools import product

import pytest
from click.testing import CliRunner

from steadyhand import InputError
from steadyhand.plugins.studies.choose import METHODS, QUESTIONS, choose
from steadyhand.runtime.cli import steadyhand

BANDIT = "--no-setpoint --no-planning --no-model --no-data --related"
UNKNOWN = "--no-setpoint --planning --no-model"
# The options, the method, and the least that it must save of the baseline's cost.
LEAVES = [
    ("--setpoint", "pid", 0.9),
    ("--no-setpoint --no-planning --model", "greedy", 0.6),
    ("--no-setpoint --no-planning --no-model --data", "reward-model", 0.6),
    (f"{BANDIT} no", "ucb", 0.4),
    (f"{BANDIT} states", "linucb", 0.5),
    (f"{BANDIT} both", "contextual-gp", 0.55),
    ("--no-setpoint --planning --model --small", "policy-iteration", 3),
    ("--method value-iteration", "value-iteration", 3),
    ("--method linear-programme", "linear-programme", 3),
    ("--no-setpoint --planning --model --no-small", "approximate-dp", 0.4),
    ("--method tree-search", "tree-search", 0.8),
    (f"{UNKNOWN} --data", "fitted-q", 0.5),
    (f"{UNKNOWN} --no-data --expert", "bayes", 0.5),
    ("--method policy-gradient", "policy-gradient", 0.5),
    (f"{UNKNOWN} --no-data --no-expert --predictable --compute", "lookahead", 0.1),
    (f"{UNKNOWN} --no-data --no-expert --no-predictable", "q-learning", 0.5),
]


def run(line):
    result = CliRunner().invoke(steadyhand, shlex.split(line)[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(("options", "method", "saving"), LEAVES, ids=[e[1] for e in LEAVES])
def test_what_it_prints_runs_and_beats_the_baseline(
    options, method, saving, tmp_path, monkeypatch, request
):
    explanation, _, trial = run(f"steadyhand choose {options}").partition("To try it")
    if ".onnx" in explanation:
        request.getfixturevalue("onnxruntime")
    writing, entering, *preparing, baseline, itself = trial.splitlines()[2:]
    assert f"--method {method} " in writing
    monkeypatch.chdir(tmp_path)
    run(writing)
    monkeypatch.chdir(shlex.split(entering)[1])
    section = explanation.partition("site file:")[2].replace("\n    ", "\n").strip()
    assert section in (tmp_path / method / "site.toml").read_text()
    for line in preparing:
        run(line)
    before, after = (json.loads(run(f"{line} --json")) for line in (baseline, itself))
    assert before["cost"] - after["cost"] > saving * abs(before["cost"])
    assert after["limit_violations"] == after["advice"]["invalid"] == 0


def test_any_answers_lead_to_a_method_and_every_method_is_reached():
    reached = set()
    for answers in product(*(each.answers or (True, False) for each in QUESTIONS.values())):
        choice = choose(**dict(zip(QUESTIONS, answers, strict=True)))
        reached |= {method.name for method in (choice.method, *choice.alternatives)}
    assert reached == METHODS.keys() == {method for _, method, _ in LEAVES}


def test_it_asks_only_what_the_options_leave_open():
    arguments = ["choose", "--no-planning", "--json"]
    result = CliRunner().invoke(steadyhand, arguments, input="n\nNo\nn\nStates\n")
    assert json.loads(result.stdout[result.stdout.index("{") :])["method"] == "linucb"
    assert result.stderr.count("?") == 4


def test_with_nobody_to_ask_it_names_the_option():
    result = CliRunner().invoke(steadyhand, ["choose", "--no-setpoint"], input="")
    assert "Give --planning or --no-planning" in str(result.exception)
    with pytest.raises(InputError, match="Did you mean planning"):
        choose(planing=True)
    with pytest.raises(InputError, match="Give True or False"):
        choose(setpoint="no")
