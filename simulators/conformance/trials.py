"""What the tests of all kinds share: short runs, bad advice, and how a verdict is given."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import State, decode, encode

Attack = Callable[[Observation], Action | None]


class Tests:
    ticks = 200
    """How long each run lasts."""
    slowness = 1.0
    """How many times slower this machine may be than the one that the site is meant for."""

    def expect_within(self, seconds: list[float], limit_s: float, what: str) -> None:
        """The median is judged, so that a busy machine does not fail a sound plugin."""
        taken_s = statistics.median(seconds)
        expect(
            taken_s <= self.slowness * limit_s,
            f"{what} takes {taken_s * 1e3:.3g} ms, and its deadline is {limit_s * 1e3:.3g} ms",
        )


def expect(condition: object, complaint: str) -> None:
    """Unlike `assert`, this survives `python -O`."""
    __tracebackhide__ = True
    if not condition:
        raise AssertionError(complaint)


def timed(function: Callable[..., object], *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def attacks(plant: Plant) -> dict[str, Attack]:
    """Return finite advice of several bad kinds. The loop lets no other sort reach a combiner."""
    low, high, rng = plant.action.low, plant.action.high, np.random.default_rng(0)
    return {
        "no advice": lambda _: None,
        "the least action": lambda _: low,
        "the greatest action": lambda _: high,
        "random advice": lambda _: rng.uniform(low, high),
        "advice far out of range": lambda _: 1e12 * rng.standard_normal(low.size),
        "advice that comes and goes": lambda now: (None, low, None, high)[now.tick // 7 % 4],
    }


def under_attack(site: Site, attack: Attack, ticks: int) -> Iterator[tuple[Record, Transition]]:
    """Yield each tick of a run in which only the hard limits stand in the way of advice."""
    with closing(Episode(with_learner(site, {}, combiner=False), site.settings.seed)) as episode:
        for _ in range(ticks):
            record, _ = episode.step(attack(episode.observation))
            yield record, Transition(record.observation, record.applied, episode.observation)


def through_disk(state: State, plant: Plant) -> State:
    """Return a state as a restart would find it."""
    texts, binaries = zip(*encode(state), strict=True)
    return decode("".join(texts), b"".join(binaries), plant.observation)
