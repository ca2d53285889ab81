"""A data centre that moves flexible work to clean hours, by capping its load each hour.

After the virtual capacity curves of SustainGym (Yeh et al., NeurIPS 2023), as a fluid. With the
cap a, urgent load u, arriving work f, queue q and emission rate m, all of a capacity of 1:

    run = min(q + f, [a − u]₊)        cost = m·(u + run) + π·(q' − q) + penalty

At midnight the penalty is charged on the capacity still owed, [0.97·Σ(u + f) − Σa]₊. The term in π
charges for work left in the queue, which would otherwise pass for a saving.
"""

import math
from collections.abc import Callable, Sequence
from copy import copy
from datetime import datetime

import numpy as np
import pydantic

from steadyhand.plugins.plants.plannable import Plannable, Stage, require_hourly
from steadyhand.plugins.plants.shadowed import ShadowAccount, Shadowed
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Plant, Policy, Transition
from steadyhand.runtime.policies import suited, unwrapped
from steadyhand.runtime.settings import NonNegative, Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Vector

EMISSION_RATE = Field("emission_rate", "kg/kWh", "The grid's marginal emissions.")
_STATE = [
    Field("queue_h", "h", "Work that waits, in hours of full capacity."),
    Field("owed_h", "h", "Capacity that today's work has earned, less what was offered."),
]
_WORLD = [
    Field("urgent", "", "Load that cannot wait, as a share of capacity."),
    Field("arriving", "", "Flexible work that comes this hour."),
    EMISSION_RATE,
]


class Datacenter(Shadowed, Plannable):
    class Settings(Section):
        service: NonNegative = pydantic.Field(
            0.97, le=1, description="The share of a day's work for which capacity must be offered."
        )
        penalty: NonNegative = pydantic.Field(1, description="For each hour of capacity short.")
        queue_charge: NonNegative = pydantic.Field(
            0.4, description="For each hour of work left waiting. Give the highest emission rate."
        )

    proof = (
        "The bound is proved, for work within capacity, emission rates from 0 to queue_charge, "
        "and no skipped tick."
    )
    _against_full_capacity = False
    # Columns: the cap, the queue, capacity owed, and what midnight charges and forgives of it.
    rows = np.array([[1, 1, 0, 0, 0, 0, -1, 0, 0, 0], [1, 0, 1, 1, -1, 0, 0, -1, 0, 0]], float)

    def __init__(self, context: Context, settings: Settings) -> None:
        require_hourly(context)
        cap = Field("capacity", "", "The most load to run this hour, as a share of capacity.")
        super().__init__(context, _STATE, _WORLD, ActionSpace(cap, np.zeros(1), np.ones(1)), 1.0)
        self.settings = settings

    def predict(self, observation: Observation, action: Action) -> Vector:
        run, owed = self._hour(observation, action)
        queue = observation["queue_h"] + observation["arriving"] - run
        return np.array([queue, 0.0 if self._closing(observation) else owed])

    def cost(self, transition: Transition) -> float:
        now, settings = transition.before, self.settings
        run, owed = self._hour(now, transition.applied)
        carbon = now["emission_rate"] * (now["urgent"] + run)
        penalty = settings.penalty * max(owed, 0) * self._closing(now)
        return float(carbon + penalty + settings.queue_charge * (now["arriving"] - run))

    def reserve(self, state: Vector, shadow: Vector) -> float:
        """Under the shadow's caps, a shorter queue has less to run and to earn its charge back.

        What is owed beyond the shadow may all fall due. At full capacity the shadow never owes, and
        what it offers to spare does not count.
        """
        shorter = max(shadow[0] - state[0], 0.0)
        owed = max(state[1] - (0.0 if self._against_full_capacity else shadow[1]), 0.0)
        return float(self.settings.queue_charge * shorter + self.settings.penalty * owed)

    def terms(self) -> Terms:
        return Terms(
            allowance=0.1, stake=4 * max(self.settings.penalty, 1), probation_memory_s=3 * 86400
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        controller, plant = make_controller(), copy(self)
        plant._against_full_capacity = type(unwrapped(controller)) is FullCapacity
        return ShadowAccount(plant, controller)

    def describe(self) -> Sequence[str]:
        return ["A data centre. Urgent load always runs; cost includes a charge for queued work."]

    def stage(self, observation: Observation) -> Stage:
        """It offers only capacity that it will use."""
        settings, closing = self.settings, self._closing(observation)
        work = observation["urgent"] + observation["arriving"]
        carried, settled = (0, math.inf) if closing else (math.inf, 0)
        totals = [work, settings.service * work]
        return Stage(
            [observation["emission_rate"] - settings.queue_charge, 0, 0, settings.penalty, 0],
            [min(observation["urgent"], 1), 0, -carried, 0, 0],
            [1, math.inf, carried, settled, settled],
            totals,
            totals,
            settings.queue_charge * work,
        )

    def carried(self, observation: Observation) -> Vector:
        return np.array([0, *self.state(observation), 0, 0])

    def _hour(self, now: Observation, action: Action) -> tuple[float, float]:
        """Return the flexible work that runs, and the capacity then owed."""
        run = min(now["queue_h"] + now["arriving"], max(action[0] - now["urgent"], 0))
        earned = self.settings.service * (now["urgent"] + now["arriving"])
        return run, now["owed_h"] + earned - action[0]

    def _closing(self, observation: Observation) -> bool:
        return datetime.fromtimestamp(observation.time, self.context.timezone).hour == 23


class FullCapacity:
    """The controller that runs all work as it comes. The reserve is smallest against it."""

    def __init__(self, plant: Plant) -> None:
        self._action = suited(plant, Datacenter, "the datacenter plant").action.high

    def propose(self, observation: Observation) -> Action:
        return self._action
