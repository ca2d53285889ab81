"""One account for every small plant that can give its reserve as a function of two states.

The shadow moves as the model says, plus whatever the real plant did that the model did not say.
"""

from collections.abc import Callable, Sequence

from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Terms, Trial
from steadyhand.runtime.contracts import Policy, Transition
from steadyhand.runtime.spaces import Action, Observation, Vector


class Shadowed(VectorPlant):
    proof: str
    """What the bound rests on, as a sentence."""

    def reserve(self, state: Vector, shadow: Vector) -> float:
        """Return Φ: the most that copying the shadow's actions can still cost beyond it."""
        raise NotImplementedError

    def excess(self, real: Transition, shadow: Transition) -> float:
        """Bound the difference in cost, given the two steps as the model predicts them."""
        return self.cost(real) - self.cost(shadow)

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return ShadowAccount(self, make_controller())

    def expected(self, observation: Observation, action: Action) -> Transition:
        after = self.placed(observation, self.predict(observation, action))
        return Transition(observation, action, after)

    def state(self, observation: Observation) -> Vector:
        return observation.vector[: self.state_size]


class ShadowAccount(Account):
    kept = ("_real", "_shadow", "_shadow_action", "_controller")
    _real: Observation
    _shadow: Observation
    _shadow_action: Action
    _surprise: Vector
    settled_cost: float
    """The shadow's, in the tick before this one."""

    def __init__(self, plant: Shadowed, controller: Policy) -> None:
        self.plant = plant
        self._controller = controller

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        plant = self.plant
        if applied is None:
            self._decide(observation, observation)
            return Statement([])
        cost = plant.cost(Transition(self._real, applied, observation))
        self._surprise = plant.state(observation) - plant.predict(self._real, applied)
        step = self.alongside(self._shadow, self._shadow_action, observation)
        self._controller.observe(step)
        self.settled_cost = plant.cost(step)
        self._decide(observation, step.after)
        return Statement([Entry(cost, self.settled_cost, self.settled_cost)])

    def alongside(self, before: Observation, action: Action, now: Observation) -> Transition:
        """Return the tick just settled, as it would have gone from `before`."""
        state = self.plant.predict(before, action) + self._surprise
        return Transition(before, action, self.plant.placed(now, state))

    def recovery(self, observation: Observation) -> Action:
        return self.plant.project(observation, self._shadow_action).action

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        plant = self.plant
        real = plant.expected(observation, action)
        shadow = plant.expected(self._shadow, self._shadow_action)
        reserve = plant.reserve(plant.state(real.after), plant.state(shadow.after))
        return Exposure(plant.excess(real, shadow), reserve, 0.0)

    def trial(self, observation: Observation) -> Trial:
        return _ShadowTrial(self, observation)

    def describe(self) -> Sequence[str]:
        return [self.plant.proof]

    def _decide(self, observation: Observation, shadow: Observation) -> None:
        self._real, self._shadow = observation, shadow
        self._shadow_action = self.plant.project(shadow, self._controller.propose(shadow)).action


class _ShadowTrial(Trial):
    kept = ("observation",)

    def __init__(self, account: ShadowAccount, observation: Observation) -> None:
        self._account = account
        self.observation = observation

    def settle(self, observation: Observation, action: Action) -> float:
        step = self._account.alongside(self.observation, action, observation)
        self.observation = step.after
        return self._account.settled_cost - self._account.plant.cost(step)
