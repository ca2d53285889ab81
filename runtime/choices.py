"""Turns each section of a site file into a plugin with validated settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.linalg import LinAlgError
from pydantic import BaseModel

from steadyhand.runtime import registry
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import salvage, settings_of
from steadyhand.runtime.sitefile import Table, read_toml

DEFAULT_DRIVER = "profile"


@dataclass(frozen=True, slots=True)
class Choice:
    """A trusted plugin, imported and ready to build."""

    offer: registry.Offer
    plugin: type
    section: Table
    settings: BaseModel | None

    def build(self, subject: object) -> Any:
        try:
            return registry.build(self.plugin, subject, self.settings)
        except InputError:
            raise
        except MemoryError as error:
            message = f"{self.offer.name} needs more memory than it can get. Give it less to hold."
            raise InputError(Problem("", message)) from error
        except (LinAlgError, OverflowError) as error:
            message = (
                f"the numbers are too large or too far apart for {self.offer.name} to work with. "
                "Check their sizes and units, and site.period."
            )
            raise InputError(Problem("", message)) from error
        except Exception as error:
            message = f"{self.offer.name} failed to start ({error!r}). Does it suit this plant?"
            raise InputError(Problem("use", message)) from error


def split_use(section: Table, *kinds: str, directory: Path) -> tuple[registry.Offer, Table]:
    """Return the plugin that a section names, and the rest of the section.

    An advisor may also be a file: a model, or a table of its own with a `use` and settings.
    """
    rest = dict(section)
    name = rest.pop("use", None)
    if kinds[0] == "advisor" and isinstance(name, str) and name.endswith(".toml"):
        rest = read_toml(directory / name) | rest
        name = rest.pop("use", None)
    if kinds[0] == "advisor" and isinstance(name, str) and name.lower().endswith(".onnx"):
        name, rest["model"] = "onnx", name
    if not isinstance(name, str):
        hint = suggest("", registry.names(*kinds))
        raise InputError(Problem("use", f"name the {kinds[0]} here, in quotes. {hint}"))
    return registry.find(name, *kinds, directory=directory), rest


class Chooser:
    """Chooses plugins for one site, noting every problem and carrying on."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.problems = Problems()

    def choose(self, place: str, kind: str, section: Table) -> Choice | None:
        """Return the choice, with its mistaken settings left out if it can do without them."""
        with self.problems.under(place):
            offer, rest = split_use(section, kind, directory=self.directory)
            plugin = offer.load()
            with self.problems.under(place):
                return Choice(offer, plugin, rest, settings_of(plugin, rest, self.directory))
            model = getattr(plugin, "Settings", None)
            if model and (settings := salvage(model, rest, self.directory)):
                return Choice(offer, plugin, rest, settings)
        return None

    def combiners(self, section: Table, default: str) -> dict[str, Choice]:
        """In a chain, settings go in a table named for their combiner, or else to the last."""
        rest = dict(section)
        use = rest.pop("use", default)
        names = use if isinstance(use, list) and use else [use]
        tables: list[Table] = [
            rest.pop(str(n)) if isinstance(rest.get(str(n)), dict) else {} for n in names
        ]
        tables[-1] |= rest
        chosen = (
            self.choose("combiner", "combiner", {**table, "use": name})
            for name, table in zip(names, tables, strict=True)
        )
        return {choice.offer.name: choice for choice in chosen if choice}

    def drivers(self, devices: dict[str, Table]) -> dict[str, tuple[type, dict[str, Any]]]:
        """Return each driver in use by name, with the settings of its devices."""
        drivers: dict[str, tuple[type, dict[str, Any]]] = {}
        for name, section in devices.items():
            rest = dict(section)
            driver = rest.pop("driver", DEFAULT_DRIVER)
            if not isinstance(emulated := rest.pop("emulated", False), bool):
                message = f"found {emulated!r:.60}. Give true or false."
                self.problems.add(f"devices.{name}.emulated", message)
            if choice := self.choose(f"devices.{name}", "driver", {**rest, "use": driver}):
                drivers.setdefault(driver, (choice.plugin, {}))[1][name] = choice.settings
        return drivers

    def sinks(self, tables: dict[str, Table]) -> dict[str, Choice]:
        """A sink's table is named for its plugin, unless it says which to `use`."""
        chosen = {
            name: self.choose(f"sinks.{name}", "sink", {"use": name, **table})
            for name, table in tables.items()
        }
        return {name: choice for name, choice in chosen.items() if choice}
