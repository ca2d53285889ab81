"""The roles that plugins fill, and the values that pass between them.

A plugin is a class. It may declare `Settings`, a pydantic model; its constructor then takes the
validated settings as a second argument. Subclass a protocol to inherit its optional members.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from zoneinfo import ZoneInfo

import numpy as np

from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.cues import Cues
from steadyhand.runtime.expiry import Expiry
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import (
    Action,
    ActionSpace,
    Input,
    Layout,
    Observation,
    Readings,
    Vector,
)
from steadyhand.runtime.state import Stateful
from steadyhand.runtime.view import View


@dataclass(frozen=True, slots=True)
class Context:
    """What a plant is told about its site."""

    period_s: float
    timezone: ZoneInfo
    has_devices: bool = False
    """Whether the site lists devices, for policies that are fit only for simulation."""


@dataclass(frozen=True, slots=True)
class Transition:
    """One step as it happened. With `gap`, steps before this one were never delivered."""

    before: Observation
    applied: Action
    after: Observation
    gap: bool = False


@dataclass(frozen=True, slots=True)
class Limited:
    """A feasible action, and which limit bit, if any. Rounding to a device's steps is no reason."""

    action: Action
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Advice:
    """One advisor's answer for this tick: finite and of the right shape, and otherwise suspect."""

    advisor: str
    action: Action
    extras: Mapping[str, Vector] = field(default_factory=dict)
    trial_action: Action | None = None
    """What it would do on the trial run that the combiner asked for."""


@dataclass(frozen=True, slots=True)
class Decision:
    """A combiner's pick. `reason` says why advice was changed or set aside."""

    action: Action
    advised: bool
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a run has cost so far, and the plant's own figures."""

    cost: float
    limit_violations: int
    figures: Mapping[str, float | None]


class Policy(Protocol):
    """A controller or an advisor. Built as `Policy(plant)`; only `propose` is required."""

    def propose(self, observation: Observation) -> Action:
        """Return this tick's action. Take time from `observation`; do no I/O."""

    def seed(self, rng: np.random.Generator) -> None:
        """Take the only source of randomness, so that a seed gives one result."""
        return

    def pace(self, seconds: float) -> None:
        """Learn how long `propose` may take. Only an advisor on the wall clock is told.

        An anytime algorithm that has not been told counts iterations, and so repeats exactly.
        """
        return

    def observe(self, transition: Transition) -> None:
        """Learn what was really applied, so that taking over causes no jump."""
        return

    def save(self) -> bytes:
        """Return everything that the policy remembers."""
        return b""

    def restore(self, data: bytes) -> None:
        """Go back to what `save` returned."""
        return


class Interlock(Protocol):
    """Keeps the limits while equipment is on its way from one feasible action to the next."""

    def inspect(self, readings: Readings, elapsed_s: float) -> Readings:
        """Note which commands have taken effect, and add what follows to the readings."""

    def release(self, observation: Observation, action: Action) -> Action:
        """Return as much of `action` as is safe to send now."""


class Tally(Protocol):
    """Counts cost and violations from measurements, where no simulator knows the truth."""

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None: ...

    def outcome(self) -> Outcome: ...


class Plant(Protocol):
    """The model of what is controlled. Built as `Plant(context, settings)`.

    It is pure: whatever must be remembered is in the observation.
    """

    context: Context
    readings: Layout
    observation: Layout
    action: ActionSpace
    reloadable: tuple[str, ...] = ()
    """The settings that may change while the loop runs, such as prices. Limits never may."""
    cues: Cues = Cues()
    """What `train` should know of the observation."""

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        """Return what is known now. At the first tick `applied` is the safe action."""

    def restarted(self, observation: Observation) -> Observation:
        """Return what still holds, of the last observation before the loop stopped."""
        return observation

    def project(self, observation: Observation, action: Action) -> Limited:
        """Take any action, NaN included, to a feasible one, and leave that one unchanged."""

    def safe(self, observation: Observation | None) -> Action:
        """Return the action for a loop that stops, or whose controller has failed."""

    def tally(self) -> Tally: ...

    def interlock(self, *, instant: bool) -> Interlock | None:
        """Return an interlock if commands need an order. `instant` equipment never lags."""
        return None

    def expiry(self) -> Expiry | None:
        """Return how commands must expire in the device, if `project` counts on that."""
        return None

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        """Return what is wrong now, and what to do about it, by the name of the part."""
        return {}

    def bars_advice(self, observation: Observation) -> str | None:
        """Return why the controller must act alone just now, if it must: a missing price, say."""
        return None

    def miswired(self, measured: Mapping[str, Mapping[str, float]]) -> Mapping[str, str]:
        """For `probe`: where measurements, by part and name, disagree with the site's wiring."""
        return {}

    def terms(self) -> Terms | None:
        """Return the default budget, or None if the plant promises hard limits only."""
        return None

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        """Open the plant's side of the budget. Raise `InputError` if it cannot keep `terms`."""
        raise NotImplementedError

    def describe(self) -> Sequence[str]:
        """Return what `check` should tell the operator, in plain sentences."""
        return ()

    def inputs(self) -> Sequence[Input]:
        """Return the readings that may be entered from outside."""
        return ()

    def view(self) -> View:
        """Return what is worth showing to people."""
        return View()


@dataclass(frozen=True, slots=True)
class Setup:
    """What a combiner is told about its site."""

    plant: Plant
    make_controller: Callable[[], Policy]
    """Builds a fresh instance of the trusted controller, which never raises."""
    advisors: tuple[str, ...]
    """The advisors that it hears directly: none if another combiner goes before it."""
    seed: int = 0


class Combiner(Stateful, Protocol):
    """Picks the action. Built as `Combiner(setup)`; only `combine` is required."""

    needs: tuple[str, ...] = ()
    """The `extras` that advice must carry. Advisors that give none are refused.

    "q" comes from an advisor's `q(observation, action)`, a cost to go, and holds: Q of the advice;
    Q of the action last applied; its `discount`; and 0 if there was no such action, or else 1. A
    plant that has `cost(transition)` tells the cost that Q adds up.
    """

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        """Decide this tick. `advice` holds only what is usable, and may be empty."""

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        """Learn how the last tick went, before this one is decided."""
        return

    def interrupt(self, lost_s: float) -> None:
        """Learn that control lapses until the next `settle`, through a stop or safe mode.

        It had gone on unrecorded for up to `lost_s`, which is infinite if all state was lost.
        """
        return

    def trials(self) -> Mapping[str, tuple[Observation, Transition | None]]:
        """Return, by advisor, this tick of an imagined run on which to ask it as well."""
        return {}

    def budget(self) -> Mapping[str, float] | None:
        """Return the ledger's figures, if there is one."""
        return None

    def describe(self) -> Sequence[str]:
        """Return the promise, in plain sentences."""
        return ()


class Equipment(Protocol):
    """Where readings come from and actions go. Neither `read` nor `write` may block."""

    def read(self, tick: Tick) -> Vector:
        """Return the latest values in the plant's `readings` layout, as a new array."""

    def write(self, action: Action) -> None: ...

    def close(self, safe: Action) -> None:
        """Try to leave every device at `safe`, within a deadline, and let go of it."""


class Driver(Equipment, Protocol):
    """Real devices of one kind. Built as `Driver(plant, {name: settings})`, touching nothing.

    Its `Settings` describe one device. It reads NaN for parts that are not its own.
    """

    def start(self) -> None:
        """Connect, and wait a bounded time for first readings. Start with what answers."""

    def observe(self) -> None:
        """Called before `start`: from now on write nothing to any device, not even in `close`."""
        message = f"{type(self).__name__} cannot read without writing. Run without --observe."
        raise InputError(Problem("--observe", message))

    def describe(self) -> Sequence[str]:
        """Return what `check` should tell the installer, in plain sentences."""
        return ()


class Simulator(Protocol):
    """The truth behind a plant, and its judge. Built as `Simulator(plant, settings)`."""

    start_time: float
    """Unix time of the first tick."""
    duration_s: float
    """How long a simulation lasts unless told."""
    instant: bool
    """Whether every command takes effect at once, so that no interlock is needed."""
    driver: str | None = None
    """The driver whose emulated devices `sim --wire` uses, for a site that lists none."""
    diverged: bool = False
    """Set once its state has run away, which ends the run."""

    def seed(self, rng: np.random.Generator) -> None:
        """Take the source of the disturbances. Called once, before anything else."""

    def advance(self, elapsed_s: float) -> None:
        """Run on under the last action until this long after the start."""

    def read(self) -> Vector: ...

    def write(self, action: Action) -> None: ...

    def outcome(self) -> Outcome: ...

    def hindsight(self, duration_s: float) -> float | None:
        """Return the least cost that knowing the future would allow, if that can be computed."""
        return None

    def hindsight_plan(self, duration_s: float) -> Vector | None:
        """Return actions that reach that cost, one row for each tick, for `train` to imitate."""
        return None
