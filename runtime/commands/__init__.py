"""The commands that every installation has."""

from steadyhand.runtime.hookspecs import Offers, hookimpl

__all__ = ["steadyhand_commands"]


@hookimpl
def steadyhand_commands() -> Offers:
    return {
        "check": f"{__name__}.check:check",
        "init": f"{__name__}.init:init",
        "plugins": f"{__name__}.plugins:plugins",
        "run": f"{__name__}.loops:run",
        "sim": f"{__name__}.loops:sim",
    }
