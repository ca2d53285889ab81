"""Runs a site's combiners in order, each taking the pick of the one before as its advice."""

import logging
from collections.abc import Mapping, Sequence

from steadyhand.runtime.contracts import Advice, Combiner, Decision, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.spaces import Action, Observation, as_finite

log = logging.getLogger(__name__)


class Chain(Combiner):
    """With no combiners, the trusted controller acts directly.

    So it does once a combiner has failed: that one's books can no longer be relied on.
    """

    def __init__(self, combiners: Mapping[str, Combiner]) -> None:
        self._combiners = combiners
        self._failure: str | None = None

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if self._failure:
            return
        for name, combiner in self._combiners.items():
            try:
                call_optional(combiner, "settle", observation, transition)
            except Exception:
                self._fail(name)

    def trials(self) -> Mapping[str, tuple[Observation, Transition | None]]:
        first = next(iter(self._combiners.values()), None)
        return {} if self._failure else call_optional(first, "trials") or {}

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if self._failure:
            return Decision(trusted, False, self._failure)
        action, advised, reason = trusted, bool(advice), None
        for name, combiner in self._combiners.items():
            try:
                decision = combiner.combine(observation, trusted, advice)
                action = as_finite(decision.action, trusted.shape)
            except Exception:
                return Decision(trusted, False, self._fail(name))
            advised, reason = advised and decision.advised, decision.reason or reason
            advice = [Advice(name, action)]
        return Decision(action, advised, reason)

    def budget(self) -> Mapping[str, float] | None:
        budgets = (call_optional(combiner, "budget") for combiner in self._combiners.values())
        return next(filter(None, budgets), None)

    def describe(self) -> Sequence[str]:
        combiners = self._combiners.values()
        return [line for each in combiners for line in call_optional(each, "describe") or ()]

    def _fail(self, name: str) -> str:
        self._failure = f"the combiner {name} failed"
        log.exception("%s; the controller acts alone until a restart.", self._failure)
        return self._failure
