"""Lays out a study: who competes, in which scenarios, and the site that each run gets."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from steadyhand.plugins.studies.compare.runs import Job
from steadyhand.plugins.studies.periods import Period
from steadyhand.runtime import registry
from steadyhand.runtime.choices import split_use
from steadyhand.runtime.episode import simulated_tables
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import Table, assign, choose, section_for

Grid: TypeAlias = Mapping[str, Sequence[Any]]

HINDSIGHT = "hindsight optimum"
POLICY_TABLES = ("controller", "advisors", "combiner")
_MOST_RUNS = 100_000


@dataclass(frozen=True, slots=True)
class Entry:
    """One run's place in the study. The first contender of each scenario is its baseline."""

    scenario: str
    contender: str
    seed: int
    job: Job


@dataclass(frozen=True, slots=True)
class Field:
    """Who competes. A choice that is left empty is the site's own. `a+b` joins names."""

    controllers: Sequence[str] = ()
    advisors: Sequence[str] = ()
    combiners: Sequence[str] = ()


def lay_out(
    site: Site,
    field: Field,
    grid: Grid,
    periods: Sequence[Period],
    seeds: Sequence[int],
    *,
    hindsight: bool,
) -> list[Entry]:
    sizes = [*map(len, grid.values()), len(periods), len(seeds)]
    sizes += [len(names) or 1 for names in (field.controllers, field.advisors, field.combiners)]
    if (runs := math.prod(sizes)) > _MOST_RUNS:
        message = f"that is {runs:,} runs, and the most is {_MOST_RUNS:,}. Split the study."
        raise InputError(Problem("", message))
    tuning = {key: values for key, values in grid.items() if key.startswith(POLICY_TABLES)}
    world = {key: values for key, values in grid.items() if key not in tuning}
    contenders = _contenders(site, field, tuning)
    if hindsight:
        contenders[HINDSIGHT] = next(iter(contenders.values()))

    entries = []
    for (scenario, period, cell), seed in product(_scenarios(world, periods), seeds):
        for name, tables in contenders.items():
            document = deepcopy(tables)
            assign(document, {**cell, **period.overrides, "site.seed": seed})
            job = Job(site.path.absolute(), document, period.duration_s, name == HINDSIGHT)
            entries.append(Entry(scenario, name, seed, job))
    return entries


def _scenarios(world: Grid, periods: Sequence[Period]) -> Iterator[tuple[str, Period, Table]]:
    labels = [period.label for period in periods]
    for cell, (number, period) in product(_cells(world), enumerate(periods, start=1)):
        label = period.label + f" (period {number})" * (labels.count(period.label) > 1)
        yield ", ".join(filter(None, [label, *_varied(cell, world)])), period, cell


def _contenders(site: Site, field: Field, tuning: Grid) -> dict[str, Table]:
    """Return each one's site, by name. A setting goes to those that have it."""
    contenders: dict[str, Table] = {}
    unused = set(tuning)
    for chosen, cell in product(_line_ups(site, field), _cells(tuning)):
        document = deepcopy(chosen)
        taken = {key: value for key, value in cell.items() if _takes(site, document, key)}
        unused -= set(taken)
        assign(document, taken)
        if document not in contenders.values():
            name = ", ".join([_name(document, field), *_varied(taken, tuning)])
            contenders[name + f" ({len(contenders) + 1})" * (name in contenders)] = document
    message = "nothing in this study has that setting. See `steadyhand plugins`."
    Problems(Problem(key, message) for key in sorted(unused)).raise_any("--set")
    return contenders


def _line_ups(site: Site, field: Field) -> Iterator[Table]:
    """Each controller runs alone, and then with each advisor under each combiner."""
    teams: list[list[str] | None] = [_split(name) for name in field.advisors if name != "none"]
    if not field.advisors and site.advisors:
        teams = [None]
    if field.combiners and not teams:
        raise InputError(Problem("--combiner", "there is no advice to combine. Add --advisor."))
    chains = [_split(name) for name in field.combiners] or [list(site.combiners)]
    controllers: list[str | None] = [*field.controllers] or [None]
    for controller in controllers:
        yield _line_up(site, controller, [], list(site.combiners))
        for team, chain in product(teams, chains):
            yield _line_up(site, controller, team, chain)


def _line_up(site: Site, controller: str | None, team: list[str] | None, chain: list[str]) -> Table:
    document = simulated_tables(site)
    choose(document, controller, None, team)
    if chain == list(site.combiners):
        document["combiner"] = {"use": chain, **document.get("combiner", {})}
    else:
        kept = {
            name: dict(site.combiners[name].section) for name in chain if name in site.combiners
        }
        document["combiner"] = {"use": [_absolute(name) for name in chain], **kept}
    problems, directory = Problems(), site.path.parent
    with problems.under("--controller"):
        split_use(document["controller"], "controller", directory=directory)
    for section in document.get("advisors", {}).values():
        with problems.under("--advisor"):
            split_use(section, "advisor", "controller", directory=directory)
    for name in _chain(document):
        with problems.under("--combiner"):
            registry.find(name, "combiner", directory=directory)
    if problems:
        raise InputError(*(Problem(p.place.removesuffix(".use"), p.message) for p in problems))
    return document


def _takes(site: Site, document: Table, key: str) -> bool:
    table, _, rest = key.partition(".")
    setting, advisors = rest.partition(".")[0], document.get("advisors", {})
    if table == "advisors":
        return setting in advisors
    if table == "combiner" and (not advisors or setting in _chain(document)):
        return bool(advisors)
    name = _chain(document)[-1] if table == "combiner" else document["controller"]["use"]
    plugin = registry.find(name, table, directory=site.path.parent).load()
    return hasattr(plugin, "Settings") and setting in plugin.Settings.model_fields


def _name(document: Table, field: Field) -> str:
    controller = _short(document["controller"]["use"])
    if not document.get("advisors"):
        return f"{controller} alone"
    name = f"{'+'.join(document['advisors'])} under {'+'.join(map(_short, _chain(document)))}"
    return f"{name} with {controller}" if len(field.controllers) > 1 else name


def _chain(document: Table) -> list[str]:
    use = document["combiner"]["use"]
    return use if isinstance(use, list) else [use]


def _cells(grid: Grid) -> list[Table]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _varied(cell: Table, grid: Grid) -> list[str]:
    return [f"{key}={value}" for key, value in cell.items() if len(grid[key]) > 1]


def _split(names: str) -> list[str]:
    """A path may hold a plus of its own."""
    pieces = names.split("+")
    in_path = len(pieces) > 1 and Path(names.partition(":")[0]).is_file() and ":" not in pieces[0]
    return [names] if in_path else pieces


def _absolute(name: str) -> str:
    use: str = section_for(name)["use"]
    return use


def _short(use: str) -> str:
    return use.rpartition(":")[2]
