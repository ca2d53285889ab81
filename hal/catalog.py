"""What this package offers, through the same hooks as any other."""

from importlib.resources import files

from steadyhand.runtime.hookspecs import Offers, hookimpl

_HERE = "steadyhand.hal"


@hookimpl
def steadyhand_drivers() -> Offers:
    return {
        "profile": f"{_HERE}.profiles.driver:ProfileDriver",
        "sunspec": f"{_HERE}.sunspec.driver:SunSpecDriver",
        "victron": f"{_HERE}.victron.driver:VictronDriver",
        "framed": f"{_HERE}.serial.framed:FramedDriver",
        "text": f"{_HERE}.serial.text:TextDriver",
    }


@hookimpl
def steadyhand_profiles() -> Offers:
    names = (file.name for file in files(f"{_HERE}.profiles").iterdir())
    return {n.removesuffix(".toml"): f"{_HERE}.profiles:{n}" for n in names if n.endswith(".toml")}


@hookimpl
def steadyhand_commands() -> Offers:
    return {"probe": f"{_HERE}.probe.command:probe"}
