"""`.ci/plugins` installs and runs each kind. These are the cases that it leaves."""

import os

import pytest

import steadyhand
from steadyhand.plugins.scaffold import new


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("adviser", "mine", "Did you mean advisor"),
        ("sink", "My Sink", "small letters"),
        ("advisor", "lqr", "taken"),
    ],
)
def test_bad_names_are_refused(tmp_path, kind, name, message):
    with pytest.raises(steadyhand.InputError, match=message):
        new(kind, name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_nothing_is_replaced(tmp_path):
    (tmp_path / "site.toml").write_text("mine")
    with pytest.raises(steadyhand.InputError, match="already there"):
        new("sink", "mine", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_broken_and_clashing_plugins_are_named_and_stop_only_their_own_sites(
    tmp_path, monkeypatch, command, template
):
    offers = {"broken": "nowhere:Nothing", "pid": "rival:Pid"}
    hook = f"import steadyhand\n@steadyhand.hookimpl\ndef steadyhand_controllers(): return {offers}"
    for name, code in (("rival", hook), ("wreck", "raise SystemExit(3)")):
        (tmp_path / f"{name}.py").write_text(code)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[steadyhand]\n{name} = {name}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    listing = command("plugins", "controller")
    assert "wreck: its plugins cannot be loaded" in listing.stderr
    assert "the controller broken cannot be loaded" in listing.stdout
    assert "both offer pid" in listing.stdout
    assert "charge_below" in listing.stdout
    site = template("linear")
    assert command("check", site).returncode == 0
    assert command("check", site, "--controller", "broken").returncode == 2
