"""What the loop relies on in a controller or an advisor."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from steadyhand.runtime.choices import split_use
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.registry import Offer, build
from steadyhand.runtime.settings import settings_of
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.spaces import Vector, as_finite
from steadyhand.simulators.conformance.trials import Tests, expect, timed, under_attack


class PolicyTests(Tests):
    """The policy follows a run that the site's controller drives, as an unheeded advisor does."""

    resumes_exactly = True
    """Replay needs this of a controller. An advisor may keep only what it has learnt."""

    def build(self, site: Site) -> Any:
        raise NotImplementedError

    def deadline_s(self, site: Site) -> float:
        raise NotImplementedError

    def plan_rows(self, site: Site) -> int:
        return 1

    def test_proposes_finite_actions_of_the_plants_shape(self, site: Site) -> None:
        policy, shape = self._seeded(site), site.plant.action.low.shape
        for tick, action in enumerate(_follow(policy, self._steps(site))):
            try:
                as_finite(action, (self.plan_rows(site), *shape) if action.ndim == 2 else shape)
            except ValueError as error:
                raise AssertionError(f"at tick {tick}, {error}") from None

    def test_a_seed_gives_one_result(self, site: Site) -> None:
        steps = self._steps(site)
        first, second = (_follow(self._seeded(site), steps) for _ in range(2))
        _expect_same(first, second, "two instances with one seed differ. Draw only from seed(rng)")

    def test_carries_on_from_what_it_saved(self, site: Site) -> None:
        """The random stream is not the policy's to save, so the copy is handed it as it stands."""
        steps, half, rng = self._steps(site), self.ticks // 2, np.random.default_rng(0)
        policy, copy = self.build(site), self.build(site)
        call_optional(policy, "seed", rng)
        _follow(policy, steps[:half])
        saved = call_optional(policy, "save") or b""
        expect(isinstance(saved, bytes), f"save() returned {type(saved).__name__}, not bytes")
        stream = np.random.default_rng(0)
        call_optional(copy, "seed", stream)
        stream.bit_generator.state = deepcopy(rng.bit_generator.state)
        if saved:
            call_optional(copy, "restore", saved)
            expect(copy.save() == saved, "a restored copy saves something else. Mend restore()")
        if not self.resumes_exactly:
            return
        complaint = "a restored copy differs. Have save() and restore() cover all that it remembers"
        _expect_same(_follow(policy, steps[half:]), _follow(copy, steps[half:]), complaint)

    def test_meets_its_deadline(self, site: Site) -> None:
        policy = self._seeded(site)
        seconds = [timed(_follow, policy, [step]) for step in self._steps(site)]
        self.expect_within(seconds, self.deadline_s(site), "a tick")

    def _seeded(self, site: Site) -> Any:
        policy = self.build(site)
        call_optional(policy, "seed", np.random.default_rng(0))
        return policy

    def _steps(self, site: Site) -> list[Transition]:
        return [step for _, step in under_attack(site, lambda _: None, self.ticks)]


class ControllerTests(PolicyTests):
    """For the site's controller."""

    def build(self, site: Site) -> Any:
        offer, section = split_use(
            site.document["controller"], "controller", directory=site.path.parent
        )
        return _built(offer, section, site)

    def deadline_s(self, site: Site) -> float:
        """A budget runs it on a shadow too."""
        return site.settings.period / 2


class AdvisorTests(PolicyTests):
    """For the site's first advisor."""

    def build(self, site: Site) -> Any:
        expect(site.advisors, "the site has no advisor to test")
        return _built(site.advisors[0].advisor, site.advisors[0].section, site)

    def deadline_s(self, site: Site) -> float:
        return site.advisors[0].deadline_s + (self.plan_rows(site) - 1) * site.settings.period

    def plan_rows(self, site: Site) -> int:
        return site.advisors[0].process.every

    def test_advises_from_a_process_of_its_own(self, site: Site) -> None:
        with site.open() as session:
            advice = session.run(min(self.ticks, 20) * site.settings.period)["advice"]
        faults = {kind: advice[kind] for kind in ("invalid", "restarts", "absent") if advice[kind]}
        expect(not faults, f"the loop counted faults, which its log explains: {faults}")


def _built(offer: Offer, section: Table, site: Site) -> Any:
    plugin = offer.load()
    return build(plugin, site.plant, settings_of(plugin, section, site.path.parent))


def _follow(policy: Any, steps: Sequence[Transition]) -> list[Vector]:
    actions = []
    for step in steps:
        answer = policy.propose(step.before)
        actions.append(np.array(answer["action"] if isinstance(answer, Mapping) else answer, float))
        call_optional(policy, "observe", step)
    return actions


def _expect_same(first: Sequence[Vector], second: Sequence[Vector], complaint: str) -> None:
    for tick, (one, other) in enumerate(zip(first, second, strict=True)):
        expect(np.allclose(one, other, 1e-7, 1e-9, True), f"after {tick} ticks, {complaint}")
