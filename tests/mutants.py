"""Mutation-tests the code that the two promises rest on: `python -m tests.mutants [TARGET ...]`.

Each target is mutated in a copy of the tree, under build/mutants, and meets only its own quick
tests. What survives is printed as the line that was changed.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Target(NamedTuple):
    code: dict[str, str]
    """By file: the functions to mutate, as patterns."""
    tests: str
    """Files under tests/."""
    only: str = ""
    """An expression for pytest's -k, to leave slow tests out."""


TARGETS = {
    "garage": Target(
        {
            "plugins/plants/garage/limits.py": "*",
            "plugins/plants/garage/room.py": "*",
            "plugins/plants/garage/plant.py": "project room _offer_spare _alone_a _refuse_*",
        },
        "plugins/test_garage_room.py plugins/test_garage_limits.py",
        "not (pile_up or whatever or however)",
    ),
    "interlock": Target(
        {"plugins/plants/garage/interlock.py": "*"},
        "plugins/test_garage_holds.py plugins/test_garage_interlock.py",
        "not swings",
    ),
    "battery": Target(
        {
            "plugins/plants/battery/model.py": "__init__ limit power_for",
            "plugins/plants/battery/plant.py": "project safe",
        },
        "plugins/test_battery_limits.py",
    ),
    "ventilator": Target(
        {
            "plugins/plants/ventilator/guard.py": "*",
            "plugins/plants/ventilator/plant.py": "project safe",
        },
        "plugins/ventilator/test_ceiling.py",
    ),
    "vector": Target(
        {"plugins/plants/vector.py": "__init__ estimate project clip safe alarms placed"},
        "plugins/test_vector.py",
    ),
    "network": Target(
        {
            "plugins/plants/network/plant.py": "project",
            "plugins/plants/network/nodes.py": "limit passes_a_limit within",
            "plugins/plants/network/fleet.py": "*limit sense measured_kw _strays _each_way",
            "plugins/plants/network/handover.py": "*",
        },
        "plugins/network/test_feeder.py",
    ),
    "discrete": Target(
        {
            "plugins/plants/link/plant.py": "project has_room estimate restarted safe",
            "plugins/plants/finite/plant.py": "project",
        },
        "plugins/link/test_link_limit.py plugins/decision/test_finite.py",
        "any_channel or bad_reading or restart or forbidden or is_named_as or remembers_the",
    ),
    "ledger": Target({"plugins/combiners/ledger.py": "*"}, "plugins/test_ledger.py"),
    "budget": Target({"plugins/combiners/budget.py": "*"}, "plugins/test_budget.py"),
    "cycle": Target({"runtime/cycle.py": "*"}, "runtime/test_tick.py"),
    "modbus": Target(
        {"hal/modbus/link.py": "*", "hal/profiles/reader.py": "*"},
        "hal/test_replies.py",
    ),
    "serial": Target(
        {
            "hal/serial/firmware.py": "*",
            "hal/serial/framed.py": "read _take_report _listen _complain",
            "hal/serial/pattern.py": "read feed",
        },
        "hal/serial/test_firmware.py hal/serial/test_reports.py hal/serial/test_text.py",
        "not (micropython or nonsense or cut_up or _rig or serves or mistakes)",
    ),
}

_SETTINGS = """\
[mutmut]
source_paths = src
also_copy = benchmarks
only_mutate ={files}
pytest_add_cli_args_test_selection ={tests}
pytest_add_cli_args ={arguments}
disable_mutation_types = string
use_git_change_detection = false
timeout_multiplier = 6
"""
_ARGUMENTS = ["--hypothesis-profile=mutants", "--assert=plain", "--tb=no", "-pno:cacheprovider"]
_UNNOTICED = (0, 5, 33)  # exit codes: the tests passed, or none reaches it


def copy_tree(target: Target, folder: Path) -> None:
    """The copy holds the four packages themselves where src/steadyhand has symlinks."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("src", "tests", "benchmarks"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "pyproject.toml", folder)
    files = [f"src/steadyhand/{file}" for file in target.code]
    for file in files:
        (folder / file).write_text(undecorated((folder / file).read_text()))
    lists = {
        "files": files,
        "tests": [f"tests/{file}" for file in target.tests.split()],
        "arguments": [*_ARGUMENTS, f"-k={target.only}"],
    }
    lines = {key: "".join(f"\n  {item}" for item in items) for key, items in lists.items()}
    (folder / "setup.cfg").write_text(_SETTINGS.format(**lines))


def undecorated(source: str) -> str:
    """mutmut passes over decorated methods, so apply our own decorators after the class."""
    for found in re.finditer(r"    @(_\w+)\n(?=    def (\w+))", source):
        owner = re.findall(r"^class (\w+)", found.string[: found.start()], re.MULTILINE)[-1]
        method = f"{owner}.{found[2]}"
        source = source.replace(found[0], "", 1) + f"{method} = {found[1]}({method})\n"
    return source


def mutate(target: Target, folder: Path) -> tuple[int, list[str]]:
    """Return the number of mutants, and the change that each survivor makes."""
    copy_tree(target, folder)
    patterns = [
        f"steadyhand.{file.removesuffix('.py').replace('/', '.')}.x*[_ǁ]{function}__mutmut_*"
        for file, functions in target.code.items()
        for function in functions.split()
    ]
    line = [str(Path(sys.executable).with_name("mutmut")), "run", "--max-children=1", *patterns]
    environment = os.environ | {"PYTHONPATH": str(folder / "src"), "OPENBLAS_NUM_THREADS": "1"}
    with (folder / "log").open("w") as log:
        if subprocess.run(line, cwd=folder, env=environment, stdout=log, stderr=log).returncode:
            sys.exit(f"mutmut failed: see {log.name}")
    count, survivors = 0, []
    for file in target.code:
        mutated = folder / "mutants/src/steadyhand" / file
        source, results = mutated.read_text(), json.loads(Path(f"{mutated}.meta").read_text())
        for name, code in results["exit_code_by_key"].items():
            if any(fnmatch(name, pattern) for pattern in patterns):
                count += 1
                if code in _UNNOTICED:
                    survivors.append(f"{file}: {change(source, name.rpartition('.')[2])}")
    return count, survivors


def change(source: str, mutant: str) -> str:
    """Return a mutant's function, and the lines in which it differs."""

    def body(name: str) -> list[str]:
        found = re.search(rf"^( *)(?:async )?def {name}(\(.*\n(?:\1[ )].*\n|\n)*)", source, re.M)
        return [line.strip() for line in found[2].strip().splitlines()]

    function, _, number = mutant.rpartition("__mutmut_")
    lines = difflib.ndiff(body(f"{function}__mutmut_orig"), body(mutant))
    name = function[2:].replace("ǁ", ".")
    return "\n    ".join([f"{name} {number}", *(line for line in lines if line[0] in "+-")])


def main(names: list[str]) -> None:
    if unknown := set(names) - set(TARGETS):
        sys.exit(f"No target {', '.join(unknown)}. Choose from {', '.join(TARGETS)}.")
    for name in names or TARGETS:
        count, survivors = mutate(TARGETS[name], ROOT / "build/mutants" / name)
        tally = (
            f"{name}: {count} mutants, {count - len(survivors)} killed, {len(survivors)} survived"
        )
        print(*survivors, tally, sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
