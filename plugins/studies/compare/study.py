"""Runs a study from its layout to its files."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from steadyhand.plugins.studies.compare.design import Entry, Field, Grid, lay_out
from steadyhand.plugins.studies.compare.journal import Journal
from steadyhand.plugins.studies.compare.page import page
from steadyhand.plugins.studies.compare.runs import Result
from steadyhand.plugins.studies.compare.standings import Standing, grouped, standings
from steadyhand.plugins.studies.compare.tables import as_text, run_rows, write_csv
from steadyhand.plugins.studies.compare.workers import Cluster, Cores
from steadyhand.plugins.studies.periods import Period
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site

DEFAULT_SEEDS = 5


@dataclass(frozen=True, slots=True)
class Study:
    runs: list[tuple[Entry, Result]]
    standings: list[Standing]
    reused: int
    """How many runs an earlier attempt had finished."""

    def __str__(self) -> str:
        return as_text(self.standings)

    @property
    def failures(self) -> list[Result]:
        return [result for _, result in self.runs if result.failure]

    def remarks(self) -> list[str]:
        """Return each failure and warning once, with how many runs it came from."""
        counts = Counter(
            (entry.contender, "failed" if result.failure else "warned", message)
            for entry, result in self.runs
            for message in filter(None, dict.fromkeys([result.failure, *result.warnings]))
        )
        return [
            f"{name} {verb} in {count} run{'s' * (count > 1)}: {message}"
            for (name, verb, message), count in counts.items()
        ]


def compare(
    site: Site,
    *,
    controllers: Sequence[str] = (),
    advisors: Sequence[str] = (),
    combiners: Sequence[str] = (),
    grid: Grid | None = None,
    periods: Sequence[str | Period] = (),
    duration: str | None = None,
    seeds: int = DEFAULT_SEEDS,
    hindsight: bool = True,
    output: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Simulate each contender in each scenario, on the same seeds. A failed run raises nothing.

    Args:
        site: The site, whose own choices stand wherever none is given here.
        controllers: Each runs alone and with each advisor. The first, alone, is the baseline.
        advisors: Names or files, as `load` takes them. `a+b` seats two together.
        combiners: Each advisor runs under each. `a+b` is a chain.
        grid: Values to try, by dotted key.
        periods: Each as `START/DURATION,KEY=VALUE`.
        duration: The length of a period that gives none. Default: the simulator's.
        seeds: How many, counting up from the site's.
        hindsight: Whether to add the optimum, where the simulator can compute it.
        output: A folder for the CSV files and the page. Runs that it already holds are reused.
        jobs: How many runs at once. Default: one for each core.
        cluster: The address of a Dask scheduler, to use in place of local cores.
        watch: Told how many runs are done, and of how many.
    """
    duration_s = seconds_in(duration)
    spans = [Period.parse(p, duration_s) if isinstance(p, str) else p for p in periods or [""]]
    numbers = range(site.settings.seed, site.settings.seed + seeds)
    field = Field(controllers, advisors, combiners)
    entries = lay_out(site, field, grid or {}, spans, numbers, hindsight=hindsight)
    with closing(Cluster(cluster) if cluster else Cores(jobs)) as workers:
        journal = Journal(_folder(Path(output)) / "journal.txt" if output else None)
        keys = [journal.key(entry.job) for entry in entries]
        results = {index: known for index, key in enumerate(keys) if (known := journal.get(key))}
        left = [index for index in range(len(entries)) if index not in results]
        # Advised runs take longest, and one that started last would leave the other cores idle.
        left.sort(key=lambda index: not entries[index].job.document.get("advisors"))
        watch(len(results), len(entries))
        for place, result in workers.run([entries[index].job for index in left]):
            results[left[place]] = result
            journal.add(keys[left[place]], result)
            watch(len(results), len(entries))
    runs = [(entry, results[index]) for index, entry in enumerate(entries)]
    study = Study(runs, standings(runs, site.plant.view().compared), len(entries) - len(left))
    if output:
        _write(study, site.name, Path(output))
    return study


def _folder(path: Path) -> Path:
    """A folder is this command's own if it holds a journal, or nothing that would be replaced."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        taken = [
            name for name in ("runs.csv", "summary.csv", "study.html") if (path / name).exists()
        ]
        if taken and not (path / "journal.txt").exists():
            raise FileExistsError(0, f"{taken[0]} is there, and is not a study's")
        (path / "journal.txt").touch()
    except OSError as error:
        message = f"cannot be written ({error.strerror}). Choose another folder with --output."
        raise InputError(Problem("", message, str(path))) from None
    return path


def _write(study: Study, title: str, folder: Path) -> None:
    write_csv(folder / "summary.csv", [asdict(standing) for standing in study.standings])
    write_csv(folder / "runs.csv", list(run_rows(study.runs)))
    html = page(title, study.standings, grouped(study.runs), study.remarks())
    (folder / "study.html").write_text(html, encoding="utf-8")
