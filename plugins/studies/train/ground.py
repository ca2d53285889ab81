"""The training ground: simulated episodes of the training periods, on seeds that no test uses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeAlias

import numpy as np

from steadyhand.plugins.studies.periods import Period
from steadyhand.plugins.studies.train.features import Features
from steadyhand.plugins.studies.transitions import Floats, Step, Transitions
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.policies import stream
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Observation

Behaviour: TypeAlias = Callable[[Observation], Action | None]
"""None lets the trusted controller act."""

_FIRST_SEED = 1_000_000  # above the site's; a report has at most 10,000 seeds
_DAY_S, _FAST_HORIZON_TICKS = 86400, 30
_STRAY_SHARE = 0.3
_MOST_VALUES = 25_000_000  # of observations, past which no episode is added: a fit copies them


class Ground:
    def __init__(self, site: Site, periods: Sequence[Period]) -> None:
        self.site = site
        self.periods = periods
        self.features = Features(site.plant)
        self.rng = stream(site.settings.seed, "training")
        period_s = site.settings.period
        has_days = period_s >= 1 and any((each.duration_s or _DAY_S) >= _DAY_S for each in periods)
        horizon = max(_DAY_S / period_s, 10) if has_days else _FAST_HORIZON_TICKS
        self.discount = 1 - 1 / horizon
        """Looks a day ahead, or 30 ticks where the loop is too fast or its episodes too short."""
        self._sites = [with_learner(site, each.overrides, combiner=False) for each in periods]

    def seed(self, number: int) -> int:
        return self.site.settings.seed + _FIRST_SEED + number

    def episode(self, number: int) -> Episode:
        """The periods take turns, and each number has a seed of its own."""
        turn = number % len(self.periods)
        return Episode(self._sites[turn], self.seed(number), self.periods[turn].duration_s)

    def play(self, episode: Episode, behaviour: Behaviour) -> Transitions:
        return Transitions.of(self.site.plant, _steps(episode, behaviour))

    def cost(self, number: int, behaviour: Behaviour) -> float:
        return sum(cost for _, _, cost in _steps(self.episode(number), behaviour))

    def spread(self) -> Floats:
        """Return, for each output of a row, how far it makes sense to stray from the controller."""
        features, bounds = self.features, self.site.plant.action
        log = self.play(self.episode(0), lambda _: None)
        actions = features.by_row(log.actions)[features.in_play(log.observations)]
        span = features.by_row(bounds.high - bounds.low)[0].max(axis=0)
        seen = actions.std(axis=0) if len(actions) else 0 * span
        spread: Floats = np.where(seen > 0, np.minimum(2 * seen, span / 2), span / 4)
        return spread

    def explore(self, spread: Floats, rows: int) -> Transitions:
        """Follow the controller, with some parts straying on some ticks, for about `rows` rows."""
        logs: list[Transitions] = []
        while not self.has_enough(logs, rows):
            logs.append(self.play(self.episode(len(logs)), self._straying(spread)))
        return Transitions.joined(logs)

    def has_enough(self, logs: Sequence[Transitions], rows: int) -> bool:
        """Every period has a turn. Past 30 turns each, more would take too long to be worth it."""
        turns = len(logs) / len(self.periods)
        found = sum(self.features.in_play(log.observations).sum() for log in logs)
        is_full = sum(log.observations.size for log in logs) >= _MOST_VALUES
        return turns >= 30 or (turns >= 1 and (found >= rows or is_full))

    def _straying(self, spread: Floats) -> Behaviour:
        controller, features = self.site.make_controller(), self.features
        last: list[tuple[Observation, Action]] = []

        def stray(observation: Observation) -> Action:
            if last:
                controller.observe(Transition(*last.pop(), observation))
            noise = spread * self.rng.standard_normal((features.rows, features.outputs))
            noise *= self.rng.random((features.rows, 1)) < _STRAY_SHARE
            wish = controller.propose(observation) + noise.ravel()
            last.append((observation, self.site.plant.project(observation, wish).action))
            return last[0][1]

        return stray


def _steps(episode: Episode, behaviour: Behaviour) -> Iterator[Step]:
    with closing(episode):
        while episode.ticks_left:
            record, cost = episode.step(behaviour(episode.observation))
            move = Transition(record.observation, record.action, episode.observation)
            yield move, record.trusted, cost


def costs_to_go(costs: Floats, carries_on: Floats, discount: float) -> Floats:
    """Sum each tick's cost with the discounted ones after it, for as long as it `carries_on`."""
    totals = np.zeros((len(costs) + 1, *costs.shape[1:]), np.float32)
    for tick in reversed(range(len(costs))):
        totals[tick] = costs[tick] + discount * carries_on[tick] * totals[tick + 1]
    return totals[:-1]
