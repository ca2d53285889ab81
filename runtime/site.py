"""A site: its file checked as a whole, and each of its parts ready to build."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from steadyhand.runtime import registry
from steadyhand.runtime.advisors.brief import Brief, brief_for
from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.chain import Chain
from steadyhand.runtime.choices import Choice, Chooser
from steadyhand.runtime.contracts import Context, Driver, Plant, Setup, Simulator
from steadyhand.runtime.faults import refuse_strangers
from steadyhand.runtime.policies import Trusted, stream
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.recording.places import chosen_path
from steadyhand.runtime.session import Session, Watcher
from steadyhand.runtime.settings import (
    format_duration,
    noting_files,
    salvage,
    seconds_in,
    validate,
)
from steadyhand.runtime.sitefile import Sections, SiteSettings, Table, assign, choose, read_toml
from steadyhand.runtime.summary import Summary
from steadyhand.runtime.wiring import wire_up

RecordTo = str | os.PathLike[str] | bool
"""A recording's path; or True for the site's own, or False for none."""


def load(
    path: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    *,
    controller: str | None = None,
    combiner: str | None = None,
    advisors: Sequence[str] | None = None,
    seed: int | None = None,
) -> "Site":
    """Read a site file, or raise an `InputError` with every mistake in it. No device is touched.

    Args:
        path: The site file, or a folder that holds `site.toml`.
        overrides: Values by dotted key, as `--set` takes them.
        controller: A plugin's name or `FILE.py:Class`, in place of the site's.
        combiner: Likewise.
        advisors: Likewise, in place of all the site's advisors. An empty list means none.
        seed: In place of `site.seed`.
    """
    file = Path(path, "site.toml") if Path(path).is_dir() else Path(path)

    def read() -> Table:
        document = read_toml(file)
        choose(document, controller, combiner, advisors)
        assign(document, {**(overrides or {}), **({} if seed is None else {"site.seed": seed})})
        return document

    return Site(file, read(), read=read)


class Site:
    """A site whose settings are valid. It can be run any number of times."""

    plant: Plant

    def __init__(
        self,
        path: Path,
        document: Table,
        files: Mapping[str, Path] | None = None,
        read: Callable[[], Table] | None = None,
    ) -> None:
        self.path = path
        self.document = document
        self.files = dict(files or {})
        """The files that the plant, controller and combiner name, by what the site calls them."""
        self._read = read
        chooser = Chooser(path.parent)
        problems = chooser.problems
        with problems.under(""):
            validate(Sections, document, path.parent)
        required: Table = {key: {} for key in _REQUIRED if not isinstance(document.get(key), dict)}
        tables = salvage(Sections, document | required, path.parent) or Sections(**_REQUIRED)
        self.settings = self._site_settings(tables.site, problems)
        self.name = self.settings.name or path.stem
        context = Context(self.settings.period, self.settings.timezone, bool(tables.devices))

        with noting_files(self.files):
            sound = self._choose_plant(chooser, tables, context)
            self._controller = chooser.choose("controller", "controller", tables.controller)
            self.combiners = self._choose_combiners(chooser, tables, sound)
        self._simulator = self._choose_simulator(chooser, tables)
        self.drivers = chooser.drivers(tables.devices)
        self.device_names = tuple(tables.devices)
        self.emulated = {name for name, table in tables.devices.items() if table.get("emulated")}
        """The devices that `run` serves itself, beside the real ones."""
        self.faults = tables.faults
        self.sinks = chooser.sinks(tables.sinks)
        self.recording = tables.recording
        self.realtime = tables.realtime
        with problems.under("realtime"):
            self.realtime.refuse_long_spin(self.settings.period)
        self.advisors: list[Brief] = []
        for name, section in tables.advisors.items():
            with problems.under(f"advisors.{name}"):
                seed, model = self.settings.seed, self.plant_choice if sound else None
                self.advisors.append(brief_for(name, section, path.parent, context, model, seed))
        if sound:
            self._try_building(problems)
        if problems:
            problems += Panel.examine(self.advisors, self.plant if sound else None)
        problems.raise_any(str(path))

    def check(self) -> list[str]:
        """Try the advisors too, each in its own process, and return what the site promises."""
        problems = Panel.examine(self.advisors, self.plant)
        with problems.under("realtime"):
            self.realtime.refuse_absent_cpus()
        problems.raise_any(str(self.path))
        lines = [f"One tick every {format_duration(self.settings.period)}.", *self.plant.describe()]
        lines += self.make_combiner().describe() or ["With no advisor, the controller acts alone."]
        return lines + [line for driver in self.make_drivers() for line in driver.describe()]

    def simulate(
        self,
        duration: str | None = None,
        *,
        wire: bool = False,
        record: RecordTo = False,
        watch: Watcher | None = None,
    ) -> Summary:
        """Run in simulated time, and return the summary. `watch` sees each tick's record."""
        duration_s = seconds_in(duration)
        with self.open(wire=wire, record=record) as session:
            assert session.simulator is not None
            session.run(duration_s or session.simulator.duration_s, watch)
        return session.summary()

    def run(
        self,
        duration: str | None = None,
        *,
        observe: bool = False,
        record: RecordTo = True,
        watch: Watcher | None = None,
    ) -> Summary:
        """Run on the wall clock: the devices if the site lists any, or else its simulator."""
        duration_s = seconds_in(duration)
        with self.open(real_time=True, observe=observe, record=record) as session:
            session.run(duration_s, watch)
        return session.summary()

    def hindsight(self, duration: str | None = None) -> float | None:
        """Return the least cost of the simulated run, had its whole future been known."""
        simulator = self.make_simulator()
        return simulator.hindsight(seconds_in(duration) or simulator.duration_s)

    def open(
        self,
        *,
        real_time: bool = False,
        wire: bool = False,
        observe: bool = False,
        record: RecordTo = False,
    ) -> Session:
        """Start the advisors, sinks and equipment, to run or step in a `with` block."""
        if record is True:
            record = chosen_path(self.path, self.recording, observing=observe)
        wiring = wire_up(self, real_time=real_time, wire=wire, observe=observe)
        return Session(self, wiring, Path(record) if record else None)

    def reloaded(self, *, reread: bool) -> "Site":
        """Return the site as its files now have it: its own too, if `reread`."""
        document = self._read() if reread and self._read else self.document
        site = Site(self.path, document, read=self._read)
        site.sinks = self.sinks
        return site

    def add_sink(self, name: str, table: Table | None = None) -> None:
        """Use a sink as if the file had `[sinks.NAME]`. If it has, that table stands."""
        chooser = Chooser(self.path.parent)
        self.sinks = (
            chooser.sinks({name: table or {}} if name not in self.sinks else {}) | self.sinks
        )
        chooser.problems.raise_any(str(self.path))

    def make_controller(self) -> Trusted:
        assert self._controller is not None
        controller = self._controller.build(self.plant)
        if not callable(getattr(controller, "propose", None)):
            raise InputError(Problem("use", "it has no propose(observation) method. Add one."))
        return Trusted(self.plant, controller, stream(self.settings.seed, "controller"))

    def make_combiner(self) -> Chain:
        combiners = {}
        heard = tuple(brief.name for brief in self.advisors)
        for name, choice in self.combiners.items():
            setup = Setup(self.plant, self.make_controller, heard, self.settings.seed)
            combiners[name] = choice.build(setup)
            heard = ()
        return Chain(combiners if self.advisors else {})

    def make_simulator(self) -> Simulator:
        if self._simulator is None:
            message = "this plant has no simulator. List its [devices] and use `run`."
            raise InputError(Problem("simulator", message, str(self.path)))
        simulator: Simulator = self._simulator.build(self.plant)
        simulator.seed(stream(self.settings.seed, "simulator"))
        return simulator

    def make_drivers(self) -> list[Driver]:
        return [driver(self.plant, devices) for driver, devices in self.drivers.values()]

    def _site_settings(self, table: Table, problems: Problems) -> SiteSettings:
        with problems.under("site"):
            return validate(SiteSettings, table, self.path.parent)
        stand_in = {"period": "1min"}
        found = salvage(SiteSettings, stand_in | table, self.path.parent)
        return found or SiteSettings.model_validate(stand_in)

    def _choose_plant(self, chooser: Chooser, tables: Sections, context: Context) -> bool:
        """Return whether the plant is built, and without a mistake."""
        self.plant_choice = chooser.choose("plant", "plant", tables.plant)
        with chooser.problems.under("plant"):
            if self.plant_choice:
                self.plant = self.plant_choice.build(context)
        mistaken = any(problem.place.startswith("plant") for problem in chooser.problems)
        return hasattr(self, "plant") and not mistaken

    def _choose_combiners(
        self, chooser: Chooser, tables: Sections, sound: bool
    ) -> dict[str, Choice]:
        has_account = not sound or self.plant.terms() is not None
        return chooser.combiners(tables.combiner, "budget" if has_account else "limits-only")

    def _choose_simulator(self, chooser: Chooser, tables: Sections) -> Choice | None:
        default = tables.plant.get("use")
        if default in registry.names("simulator") or (tables.simulator and self.plant_choice):
            return chooser.choose("simulator", "simulator", {"use": default, **tables.simulator})
        return None

    def _try_building(self, problems: Problems) -> None:
        """Build each part once, since only its constructor knows whether it suits the plant."""
        with problems.under("controller"):
            if self._controller:
                self.make_controller()
                with problems.under("combiner"):
                    needs = self.make_combiner().needs
                    self.advisors = [replace(brief, needs=needs) for brief in self.advisors]
        with problems.under("simulator"):
            if self._simulator:
                self._simulator.build(self.plant)
        with problems.under("devices"):
            if not any(problem.place.startswith("devices") for problem in problems):
                self._refuse_unbound_parts(self.make_drivers())
        with problems.under("faults"):
            refuse_strangers(self.faults, self.device_names or self.plant.readings.parts)

    def _refuse_unbound_parts(self, drivers: Sequence[Driver]) -> None:
        if not (drivers and all(getattr(driver, "binds_parts", False) for driver in drivers)):
            return
        parts, bound = self.plant.readings.parts, set(self.device_names)
        covered = {part for driver in drivers for part in getattr(driver, "also_binds", ())}
        message = "another device reads this part too. Remove this one, or switch that off."
        if twice := [Problem(part, message) for part in sorted(bound & covered)]:
            raise InputError(*twice)
        bound |= covered
        message = "this part of the plant has no device. Add one of this name."
        if unbound := [Problem(part, message) for part in parts if part not in bound]:
            raise InputError(*unbound)


_REQUIRED: Table = {"site": {}, "plant": {}, "controller": {}}
