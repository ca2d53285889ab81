import subprocess
import sys

import pytest

import steadyhand
from steadyhand.runtime import registry


@pytest.mark.parametrize("line", ["--help", "init linear here"])
def test_commands_that_compute_nothing_import_nothing_heavy(line, tmp_path):
    program = (
        "import sys\n"
        "from steadyhand.runtime.cli import steadyhand\n"
        "steadyhand(sys.argv[1:], standalone_mode=False)\n"
        "assert not {'numpy', 'pydantic', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, *line.split()], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", registry.names("command"))
def test_help_reads_from_the_source_what_the_command_says_of_itself(name):
    offer = registry.find(name, "command")
    assert offer.docstring().split() == offer.load().help.split()


@pytest.mark.parametrize("target", ["no_such.module:f", "json:JSONDecoder", "json.tool.x:main"])
def test_a_docstring_that_the_source_does_not_give_is_left_to_an_import(target):
    assert registry.Offer("command", "x", target, "test").docstring() is None


def test_every_public_name_can_be_imported():
    assert all(getattr(steadyhand, name) for name in steadyhand.__all__)
    assert not hasattr(steadyhand, "lode")


def test_a_run_shorter_than_its_period_ends_when_told(command, template):
    """It would otherwise sit out the hour."""
    site = template("battery")
    result = command("run", site, "--advisor", "none", "--for", "50ms", "--record", "run.db")
    assert result.returncode == 0, result.stderr
    assert steadyhand.replay(site.parent.parent / "run.db").ticks == 1
