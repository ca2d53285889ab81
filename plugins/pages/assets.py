"""The files that pages are made of. None comes from the network."""

from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path


def asset(name: str, package: str = "steadyhand.plugins.pages") -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def plotly_script() -> str:
    """Return the script that the plotly package bundles, without paying for its import."""
    spec = find_spec("plotly")
    assert spec is not None
    assert spec.origin is not None
    return (Path(spec.origin).parent / "package_data/plotly.min.js").read_text(encoding="utf-8")
