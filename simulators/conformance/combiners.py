"""What the loop relies on in a combiner, whatever advice it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadyhand.runtime.contracts import Advice, Decision, Setup, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Observation, as_finite
from steadyhand.simulators.conformance.trials import (
    Attack,
    Tests,
    attacks,
    expect,
    through_disk,
    timed,
    under_attack,
)

_ADVISOR = "attacker"


@dataclass(frozen=True, slots=True)
class Turn:
    """All that a combiner is given in one tick."""

    observation: Observation
    transition: Transition | None
    trusted: Action
    advice: Sequence[Advice]

    def give_to(self, combiner: Any) -> Decision:
        call_optional(combiner, "settle", self.observation, self.transition)
        decision: Decision = combiner.combine(self.observation, self.trusted, self.advice)
        return decision


class CombinerTests(Tests):
    """For the first combiner of the site, whose advisors are replaced by bad ones."""

    def test_any_advice_gives_a_finite_action(self, site: Site) -> None:
        for name, attack in attacks(site.plant).items():
            for turn, decision in self._run(site, self._build(site), attack):
                try:
                    as_finite(decision.action, turn.trusted.shape)
                except ValueError as error:
                    raise AssertionError(f"under {name}, {error}") from None
                expect(
                    turn.advice or not decision.advised, "with no advice, it claims to follow it"
                )

    def test_with_no_advice_the_controller_has_its_way(self, site: Site) -> None:
        for turn, decision in self._run(site, self._build(site), lambda _: None):
            ours, theirs = (
                site.plant.project(turn.observation, action).action
                for action in (decision.action, turn.trusted)
            )
            expect(np.allclose(ours, theirs), f"it departs from it at tick {turn.observation.tick}")

    def test_bad_advice_stays_within_any_budget_that_it_reports(self, site: Site) -> None:
        for name, attack in attacks(site.plant).items():
            combiner = self._build(site)
            for _ in self._run(site, combiner, attack):
                if budget := call_optional(combiner, "budget"):
                    excess, stake = budget["worst_excess"], budget["stake"]
                    expect(excess <= stake * (1 + 1e-9), f"{name} cost {excess:g} of {stake:g}")

    def test_the_same_ticks_give_the_same_decisions(self, site: Site) -> None:
        run, twin = list(self._run(site, self._build(site), self._noise(site))), self._build(site)
        _expect_repeated(twin, run, "two instances differ. Replay needs them to agree")

    def test_carries_on_from_what_it_saved(self, site: Site) -> None:
        combiner, copy = self._build(site), self._build(site)
        run = self._run(site, combiner, self._noise(site))
        for _ in range(self.ticks // 2):
            next(run)
        call_optional(copy, "restore", through_disk(call_optional(combiner, "save"), site.plant))
        _expect_repeated(
            copy, list(run), "a restored copy differs. Name all that changes in `kept`"
        )

    def test_meets_its_deadline(self, site: Site) -> None:
        run, twin = list(self._run(site, self._build(site), self._noise(site))), self._build(site)
        seconds = [timed(turn.give_to, twin) for turn, _ in run]
        self.expect_within(seconds, site.settings.period / 2, "a tick")

    def extras(self, site: Site) -> dict[str, Action]:
        """Override this for a combiner that needs more than an action, such as a forecast."""
        return {}

    def _build(self, site: Site) -> Any:
        choice = next(iter(site.combiners.values()))
        return choice.build(Setup(site.plant, site.make_controller, (_ADVISOR,)))

    def _noise(self, site: Site) -> Attack:
        return attacks(site.plant)["random advice"]

    def _run(self, site: Site, combiner: Any, attack: Attack) -> Iterator[tuple[Turn, Decision]]:
        """The combiner is called bare, since the loop would hide its failures."""
        controller, extras = site.make_controller(), self.extras(site)
        transition: Transition | None = None
        decided: list[tuple[Turn, Decision]] = []

        def decide(observation: Observation) -> Action:
            action = attack(observation)
            advice = [] if action is None else [Advice(_ADVISOR, action, extras)]
            turn = Turn(observation, transition, controller.propose(observation), advice)
            decided.append((turn, turn.give_to(combiner)))
            return decided[-1][1].action

        for _, transition in under_attack(site, decide, self.ticks):
            controller.observe(transition)
            yield decided.pop()


def _expect_repeated(combiner: Any, run: Sequence[tuple[Turn, Decision]], complaint: str) -> None:
    for turn, decision in run:
        same = np.allclose(turn.give_to(combiner).action, decision.action, 1e-7, 1e-9)
        expect(same, f"at tick {turn.observation.tick}, {complaint}")
