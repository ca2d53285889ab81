"""Follows advice whenever there is any. Hard limits hold; cost is not bounded."""

from collections.abc import Sequence

from steadyhand.runtime.contracts import Advice, Combiner, Decision, Setup
from steadyhand.runtime.spaces import Action, Observation


class LimitsOnly(Combiner):
    def __init__(self, setup: Setup) -> None:
        pass

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        return Decision(advice[0].action, True) if advice else Decision(trusted, False)

    def describe(self) -> Sequence[str]:
        return ["Hard limits hold whatever the advisor does. What its advice costs is not bounded."]
