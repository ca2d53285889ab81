"""From a site to an advisor's file, and a report on it."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from steadyhand.plugins.studies.compare.study import DEFAULT_SEEDS, Study, compare
from steadyhand.plugins.studies.periods import Period
from steadyhand.plugins.studies.train.method import Lesson
from steadyhand.plugins.studies.train.split import split
from steadyhand.runtime.contracts import Simulator
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import seconds_in
from steadyhand.runtime.site import Site

METHODS = {
    "imitation": "imitation:imitate",
    "fitted-q": "fitted_q:fit_q",
    "policy-gradient": "policy_gradient:climb",
    "bayes": "bayes:tune",
}
"""Each is imported when it is used, since scikit-learn takes a second."""


@dataclass(frozen=True, slots=True)
class Trained:
    path: Path
    method: str
    periods: Sequence[Period]
    """Those that it was trained on, unless it learnt from recordings."""
    report: Study
    """On other periods and seeds: under the site's combiner, and with none."""


def train(
    site: Site,
    output: str | os.PathLike[str] | None = None,
    *,
    method: str | None = None,
    train_on: Sequence[str] = (),
    test_on: Sequence[str] = (),
    duration: str | None = None,
    recordings: Sequence[str | os.PathLike[str]] = (),
    ranges: Mapping[str, tuple[float, float]] | None = None,
    rounds: int | None = None,
    seeds: int = DEFAULT_SEEDS,
    jobs: int | None = None,
    force: bool = False,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Trained:
    """Write an advisor for the site, and compare it with the trusted controller.

    Args:
        site: The site. Its seed makes training repeatable.
        output: The file to write. Default: named for the method, in the current folder.
        method: One of `METHODS`. Default: the one that `recordings` or `ranges` are for; else
            imitation if the simulator has a hindsight plan; else policy gradient.
        train_on: Periods, each as `START/DURATION,KEY=VALUE`. Default: 75% of `duration`.
        test_on: Likewise, for the report. Default: the quarter that follows.
        duration: The time to divide between them, or the length of each if there is no calendar.
        recordings: For fitted Q. Default: it simulates a controller that sometimes strays.
        ranges: For Bayesian optimisation, by setting. Default: around each number's present value.
        rounds: How long to train.
        seeds: How many the report runs.
        jobs: How many runs at once. Default: one for each core.
        force: Whether to replace a file that is there.
        watch: Told how many rounds or runs are done, and of how many.
    """
    require("train", "sklearn", "onnx", "tomli_w")
    from threadpoolctl import threadpool_limits

    from steadyhand.plugins.studies.train.ground import Ground

    lesson = Lesson(rounds, [Path(path) for path in recordings], ranges or {}, jobs, watch)
    method = _method(site, method, lesson)
    path = _destination(output, method, force)
    if path.suffix == ".onnx":
        require("onnx", "onnxruntime")  # the report runs the model
    given = ([Period.parse(text) for text in texts] for texts in (train_on, test_on))
    periods, unseen = split(site, next(given), next(given), seconds_in(duration), lesson.recordings)
    learn = pkgutil.resolve_name(f"{__package__}.{METHODS[method]}")
    with threadpool_limits(1):  # the matrices are small, and a seed must give one result
        content = learn(Ground(site, periods), lesson)
    partial = path.with_name(f".{path.name}.partial")  # a running site may be about to reload it
    partial.write_bytes(content)
    partial.replace(path)
    chains = dict.fromkeys(["+".join(site.combiners), "limits-only"])
    report = compare(
        site,
        advisors=[str(path)],
        combiners=list(chains),
        periods=unseen,
        seeds=seeds,
        jobs=jobs,
        watch=watch,
    )
    return Trained(path, method, () if recordings else periods, report)


def _method(site: Site, method: str | None, lesson: Lesson) -> str:
    planner = getattr(type(site.make_simulator()), "hindsight_plan", Simulator.hindsight_plan)
    usual = "policy-gradient" if planner is Simulator.hindsight_plan else "imitation"
    method = method or ("fitted-q" if lesson.recordings else "bayes" if lesson.ranges else usual)
    problems = Problems()
    if method not in METHODS:
        problems.add("--method", f"there is no {method!r}. {suggest(method, METHODS)}")
    if lesson.recordings and method != "fitted-q":
        problems.add("--recording", "only fitted-q learns from recordings. Use that method.")
    if lesson.ranges and method != "bayes":
        problems.add("--tune", "only bayes tunes settings. Use that method.")
    problems.raise_any()
    return method


def _destination(output: str | os.PathLike[str] | None, method: str, force: bool) -> Path:
    suffix = ".toml" if method == "bayes" else ".onnx"
    path = Path(output or method + suffix)
    if path.suffix != suffix:
        message = f"{method} writes a {suffix} file. Give a name that ends so."
    elif path.is_dir() or not os.access(path.parent, os.W_OK):
        message = "cannot be written. Give a file in a folder that you can write to."
    elif path.exists() and not force:
        message = "is already there. Give another name with --output, or replace it with --force."
    else:
        return path
    raise InputError(Problem("", message, str(path)))
