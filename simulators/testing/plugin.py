"""What pytest loads. It loads this in every project, so the rest is imported only when used."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from steadyhand.simulators.testing.run import Run

_OPTION = "--steadyhand-target"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("steadyhand").addoption(
        _OPTION,
        default="simulator",
        metavar="simulator|wire|RIG.toml",
        help="What run_site runs on: the simulator (default), emulated devices, or a rig's site.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if isinstance(rig := _target(config), Path) and not rig.exists():
        raise pytest.UsageError(f"{_OPTION}: give simulator, wire or a site file; {rig} is none.")


@pytest.fixture
def run_site(request: pytest.FixtureRequest) -> Iterator[Callable[..., "Run"]]:
    """Starts a site on the chosen target. However the test ends, its devices are left safe.

    It takes what `steadyhand.load` takes, with the path relative to the test's file.
    """
    from steadyhand.simulators.testing.targets import start

    with ExitStack() as stack:
        # By default these end the process with no teardown, and CI stops a job with one.
        for number in (signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))

        def run(path: str | Path, overrides: dict[str, Any] | None = None, **more: Any) -> "Run":
            started = start(_target(request.config), request.path.parent / path, overrides, more)
            stack.callback(started.close)
            return started

        yield run


def _target(config: pytest.Config) -> str | Path:
    target: str = config.getoption(_OPTION)
    return target if target in ("simulator", "wire") else config.invocation_params.dir / target
