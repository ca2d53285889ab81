"""Runs a site's combiners in order, each taking the pick of the one before as its advice."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from steadyhand.runtime.contracts import Advice, Combiner, Decision, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation, as_finite
from steadyhand.runtime.state import State

log = logging.getLogger(__name__)


class Chain(Combiner):
    """With no combiners, the trusted controller acts directly.

    So it does once a combiner has failed: that one's books can no longer be relied on.
    """

    def __init__(self, combiners: Mapping[str, Combiner]) -> None:
        self._combiners = combiners
        for name in list(combiners)[:-1]:
            if call_optional(combiners[name], "budget"):
                message = f"{name} keeps its promise only if it has the last word. Put it last."
                raise InputError(Problem("use", message))
        self.needs = tuple(n for each in combiners.values() for n in getattr(each, "needs", ()))
        self._failure: str | None = None
        self._dormant: dict[str, State] = {}
        """The state of each combiner that the site has stopped using, and its seconds lost."""
        self._books_lost = False
        """Whether state was ever lost. A combiner that has none may then not be new."""

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if self._failure:
            return
        for name, combiner in self._combiners.items():
            try:
                call_optional(combiner, "settle", observation, transition)
            except Exception:
                self._fail(name)

    def interrupt(self, lost_s: float) -> None:
        self._books_lost |= math.isinf(lost_s)
        for name, combiner in self._combiners.items():
            try:
                call_optional(combiner, "interrupt", lost_s)
            except Exception:
                self._fail(name)
        self._dormant = {
            name: [state, earlier_s + lost_s] for name, (state, earlier_s) in self._dormant.items()
        }

    def save(self) -> State:
        working = {} if self._failure else self._combiners
        states = {name: call_optional(combiner, "save") for name, combiner in working.items()}
        return {
            "failure": self._failure,
            "books_lost": self._books_lost,
            "active": states,
            "dormant": self._dormant,
        }

    def restore(self, state: State) -> None:
        """Books wait for a combiner that is out of use, so that leaving it out refills nothing."""
        self._failure, self._books_lost = state["failure"], state["books_lost"]
        self._dormant = state["dormant"] | {n: [s, 0.0] for n, s in state["active"].items()}
        for name, combiner in self._combiners.items():
            if name in self._dormant:
                saved, lost_s = self._dormant.pop(name)
                call_optional(combiner, "restore", saved)
                if name not in state["active"]:
                    call_optional(combiner, "interrupt", lost_s)
            elif self._books_lost:
                call_optional(combiner, "interrupt", math.inf)

    def forgive(self) -> None:
        """After a restart a combiner that failed is tried again, but its books are lost."""
        if self._failure:
            self._failure = None
            self.interrupt(math.inf)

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
            advice = [Advice(name, action, advice[0].extras if advice else {})]
        return Decision(action, advised, reason)

    def budget(self) -> Mapping[str, float] | None:
        budgets = (call_optional(combiner, "budget") for combiner in self._combiners.values())
        return next(filter(None, budgets), None)

    def describe(self) -> Sequence[str]:
        """Only the last one's promise is the site's: it may overrule all the others."""
        names = list(self._combiners)
        lines = [
            f"What {name} picks is only advice to {following}, so its own bounds are not promised."
            for name, following in pairwise(names)
        ]
        last = self._combiners[names[-1]] if names else None
        return [*lines, *(call_optional(last, "describe") or ())]

    def _fail(self, name: str) -> str:
        self._failure = f"the combiner {name} failed"
        log.exception("%s; the controller acts alone until a restart.", self._failure)
        return self._failure
