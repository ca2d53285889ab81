"""What both promises rest on: a plant's projection, and its account."""

from contextlib import closing

import numpy as np

from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.simulators.conformance.trials import (
    Attack,
    Tests,
    attacks,
    expect,
    through_disk,
    timed,
    under_attack,
)

_NONSENSE = (np.nan, np.inf, -np.inf, 1e300, -1e300)


class PlantTests(Tests):
    """For the site's plant, with its simulator as the judge."""

    small_stake = 0.1
    """The share of its default stake under which the reserve is tried, so that it is spent."""

    def test_observations_are_finite_even_with_every_reading_missing(self, site: Site) -> None:
        plant = site.plant
        for record, _ in under_attack(site, lambda _: None, self.ticks):
            now = record.observation
            blank = Observation(plant.readings, plant.readings.missing(), now.tick + 1, now.time)
            for each in (now, *(plant.estimate(p, blank, record.applied) for p in (now, None))):
                shape, needed = each.vector.shape, (plant.observation.size,)
                expect(shape == needed, f"an observation has shape {shape}, not {needed}")
                expect(np.isfinite(each.vector).all(), "an observation holds NaN or infinity")

    def test_projection_takes_anything_into_range_and_leaves_it_there(self, site: Site) -> None:
        plant, rng, bounds = site.plant, np.random.default_rng(0), site.plant.action
        for record, _ in under_attack(site, attacks(plant)["random advice"], self.ticks):
            now, wish = record.observation, rng.uniform(bounds.low, bounds.high)
            wild = np.where(rng.random(wish.size) < 0.5, rng.choice(_NONSENSE, wish.size), wish)
            for action in (plant.safe(now), *(plant.project(now, a).action for a in (wish, wild))):
                expect(action.shape == wish.shape, f"an action has shape {action.shape}")
                inside = (bounds.low - 1e-9 <= action) & (action <= bounds.high + 1e-9)
                expect(inside.all(), f"{action} is outside the action's range")
            again = plant.project(now, action).action
            expect(np.allclose(again, action), f"projecting twice moves {action} to {again}")

    def test_no_advice_passes_a_limit(self, site: Site) -> None:
        learner = with_learner(site, {}, combiner=False)
        for name, attack in attacks(site.plant).items():
            with closing(Episode(learner, site.settings.seed)) as episode:
                for _ in range(self.ticks):
                    episode.step(attack(episode.observation))
            count = episode.outcome.limit_violations
            expect(not count, f"under {name}, the simulator counted {count} limit violations")

    def test_it_is_pure_and_a_seed_gives_one_run(self, site: Site) -> None:
        """The first run is then estimated again, backwards: hidden memory would show."""
        first, second = (
            list(under_attack(site, attacks(site.plant)["random advice"], self.ticks))
            for _ in range(2)
        )
        for (record, step), (_, twin) in zip(first, second, strict=True):
            same = np.array_equal(step.after.vector, twin.after.vector)
            expect(same, f"two runs with one seed differ at tick {record.tick.index}")
        for (record, _), (_, step) in reversed(list(zip(first[1:], first, strict=False))):
            again = site.plant.estimate(step.before, record.readings, record.standing)
            same = np.allclose(again.vector, record.observation.vector)
            expect(same, "estimate() remembers something. Keep that in the observation")

    def test_meets_its_deadline(self, site: Site) -> None:
        plant = site.plant
        seconds = [
            timed(plant.estimate, step.before, record.readings, record.applied)
            + timed(plant.project, step.before, plant.action.high)
            for record, step in under_attack(site, lambda _: None, self.ticks)
        ]
        self.expect_within(seconds, site.settings.period / 2, "estimating and projecting")

    def test_its_reserve_holds(self, site: Site) -> None:
        """If it has an account: the budget is spent on bad advice, and must never be overdrawn."""
        if not (terms := site.plant.terms()):
            return
        stake = self.small_stake * terms.stake
        table = {"use": "budget", "stake": stake, "probation": False}
        learner = with_learner(site, {"combiner": table}, combiner=True)
        for name, attack in attacks(site.plant).items():
            with closing(Episode(learner, site.settings.seed)) as episode:
                for _ in range(self.ticks):
                    record, _ = episode.step(attack(episode.observation))
                    expect("failed" not in (record.reason or ""), f"under {name}, {record.reason}")
                excess = episode.summary()["budget"]["worst_excess"]
            complaint = (
                f"{name} lost {excess:g}, with a stake of {stake:g}. The reserve is too small"
            )
            expect(excess <= stake * (1 + 1e-6), complaint)

    def test_its_account_carries_on_from_what_it_saved(self, site: Site) -> None:
        if not (terms := site.plant.terms()):
            return
        account, copy = (site.plant.account(site.make_controller, terms) for _ in range(2))
        applied: Action | None = None
        for record, _ in under_attack(site, self._timid(site), self.ticks):
            now = record.observation
            account.settle(now, applied)
            if now.tick == self.ticks // 2:
                copy.restore(through_disk(account.save(), site.plant))
            elif now.tick > self.ticks // 2:
                copy.settle(now, applied)
                same = np.allclose(
                    account.exposure(now, record.action), copy.exposure(now, record.action)
                )
                expect(same, "a restored account differs. Name all that changes in `kept`")
            applied = record.applied

    def _timid(self, site: Site) -> Attack:
        """Enough to part the plant from its shadow, and too little to upset an unstable one."""
        return lambda now: site.plant.safe(now) if now.tick % 3 else None
