"""What another advisor would have cost on a recording, and the stake that it would have needed.

The advisor has its way on a *trial*: the plant's model under the recorded disturbances. A second
account then takes that trial for the real plant. With z the most that any stretch ending now has
passed its allowance, and Φ the reserve, both after the worst case of the coming action:

    b* = max over ticks of (z + Φ)

is the least stake at which the ledger alters nothing. Probation and the guard are left out.

The trusted controller has a trial too, so that what the model gets wrong counts against both alike.
"""

import math
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, groupby
from time import monotonic_ns

from steadyhand.plugins.combiners.budget import Budget, terms_of
from steadyhand.plugins.combiners.ledger import Ledger
from steadyhand.runtime.accounts import Terms, Trial
from steadyhand.runtime.advisors.panel import Panel
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.cycle import Mode
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.playback import site_as_run
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import choose
from steadyhand.runtime.spaces import Observation

_NO_MODEL = "this plant cannot imagine another policy's run. Replay it without --advisor."
_ROUNDING = 1e-9


@dataclass(slots=True)
class Estimate:
    """Over the ticks compared. Only `recorded_cost` is not from the model."""

    ticks: int = 0
    recorded_cost: float = 0.0
    trusted_cost: float = 0.0
    advisor_cost: float = 0.0
    advisor_cost_at_worst: float = 0.0
    """Without the gain that the recording leaves in doubt, as from a car that left hungry."""
    least_stake: float = 0.0
    stake: float = math.nan
    """The one in force."""
    unadvised_ticks: int = 0
    """Those at which the advisor failed, and the trusted controller stood in."""


def what_if(path: str | os.PathLike[str], advisor: str, *, from_tick: int = 0) -> Estimate:
    """Estimate the run of `advisor`, a plugin's name or `FILE.py:Class`, acting alone."""
    estimate = Estimate()
    with Recording(path) as recording:
        for run in recording.runs:
            _try_on(recording, run, advisor, from_tick, estimate)
    if not estimate.ticks:
        raise InputError(Problem("", "holds no two ticks in a row. Record for longer.", str(path)))
    if estimate.least_stake < _ROUNDING * estimate.stake:
        estimate.least_stake = 0.0
    return estimate


def _try_on(
    recording: Recording, run: Run, advisor: str, from_tick: int, estimate: Estimate
) -> None:
    def frames() -> Iterator[Frame]:
        return (frame for frame in recording.frames(run) if frame.tick.index >= from_tick)

    if next(frames(), None) is None:
        return
    changes = {"advisors": run.site["document"].get("advisors", {})}
    choose(changes, None, None, [advisor])
    site = site_as_run(recording, run, changes)
    if not site.advisors:
        raise InputError(Problem("--advisor", "name one. The trusted cost is given beside it."))
    settings = [choice.settings for choice in site.combiners.values()]
    budget = next((each for each in settings if isinstance(each, Budget.Settings)), None)
    if not (terms := terms_of(site.plant, budget or Budget.Settings.model_validate({}))):
        raise InputError(Problem("--advisor", _NO_MODEL))
    estimate.stake = terms.stake
    with closing(Panel(site.advisors, site.plant, lockstep=True)) as panel:
        panel.start_fully().raise_any()
        for preview, stretch in zip(_stretches(frames()), _stretches(frames()), strict=False):
            _try_stretch(site, terms, panel, preview, stretch, estimate)


def _stretches(frames: Iterator[Frame]) -> Iterator[Iterator[Frame]]:
    """Dropped ticks and safe mode each end a stretch, and the next starts level."""
    places = count()
    controlled = (frame for frame in frames if frame.mode is not Mode.SAFE)
    return (stretch for _, stretch in groupby(controlled, lambda f: f.serial - next(places)))


def _try_stretch(
    site: Site,
    terms: Terms,
    panel: Panel,
    preview: Iterator[Frame],
    frames: Iterator[Frame],
    estimate: Estimate,
) -> None:
    plant, controller, alone = site.plant, site.make_controller(), site.make_controller()
    real, imagined = (plant.account(site.make_controller, terms) for _ in range(2))
    real_ledger, ledger = Ledger(terms), Ledger(terms)
    first = last = next(frames)
    real.settle(first.observation, None)
    trial, baseline = (real.trial(first.observation) for _ in range(2))
    if not (trial and baseline):
        raise InputError(Problem("--advisor", _NO_MODEL))
    for frame in preview:
        trial.foresee(frame.observation)
        baseline.foresee(frame.observation)
    imagined.settle(trial.observation, None)
    transition, gain, trusted_gain = None, 0.0, 0.0
    for frame in frames:
        before = trial.observation
        panel.ask(replace(last.tick, woke_ns=monotonic_ns()), before, transition, {})
        trusted, advice = controller.propose(before), panel.collect()
        action = plant.project(before, advice[0].action if advice else trusted).action
        needed = ledger.stake_for(imagined.exposure(before, action))

        real_ledger.book(real.settle(frame.observation, frame.standing))
        gain += trial.settle(frame.observation, action)
        ledger.book(imagined.settle(trial.observation, action))
        controller.observe(transition := Transition(before, action, trial.observation))
        trusted_gain += _left_alone(plant, alone, baseline, frame.observation)
        estimate.least_stake = max(estimate.least_stake, needed)
        estimate.unadvised_ticks += not advice
        estimate.ticks += 1
        last = frame
    books = real_ledger.books
    shadow_cost = last.cost - first.cost - (books.cost - books.trusted_cost)
    estimate.recorded_cost += last.cost - first.cost
    estimate.trusted_cost += shadow_cost - trusted_gain
    estimate.advisor_cost_at_worst += shadow_cost - gain
    doubt = max(trial.unproved_gain() - baseline.unproved_gain(), 0.0)
    estimate.advisor_cost += shadow_cost - gain - doubt


def _left_alone(plant: Plant, controller: Policy, trial: Trial, real: Observation) -> float:
    """Run the controller's own trial for a tick, and return its gain."""
    before = trial.observation
    action = plant.project(before, controller.propose(before)).action
    gain = trial.settle(real, action)
    controller.observe(Transition(before, action, trial.observation))
    return gain
