"""A building's zones as heat capacities and conductances, after SustainGym (Yeh et al., 2023).

    C_i·dT_i/dt = Σ_j G_ij·(T_j − T_i) + weather + power_i·a_i
    cost = effort·‖a‖ + comfort·‖T' − setpoint‖

Weather and people are not measured: they are the disturbance. Controllers that need a quadratic
cost get ‖x‖² + ‖a‖² in its place.
"""

from collections.abc import Sequence

import numpy as np
import pydantic

from steadyhand.plugins.plants.linear.model import Model
from steadyhand.plugins.plants.linear.regulated import Regulated
from steadyhand.plugins.plants.shadowed import Shadowed
from steadyhand.runtime.accounts import Terms
from steadyhand.runtime.contracts import Context, Transition
from steadyhand.runtime.problems import Problems, suggest
from steadyhand.runtime.settings import NonNegative, Number, Positive, Section
from steadyhand.runtime.spaces import ActionSpace, Field, Vector

_STAKE_K = 2.0  # the default stake lets every zone be this far from the shadow's


class Zone(Section):
    capacity_kj_per_k: Positive = pydantic.Field(description="Its heat capacity.")
    power_w: Positive = pydantic.Field(description="The most that its unit heats or cools.")
    outside_w_per_k: NonNegative = pydantic.Field(0, description="Conductance to the outside air.")
    ground_w_per_k: NonNegative = pydantic.Field(0, description="Conductance to the ground.")
    window_m2: NonNegative = pydantic.Field(0, description="Glass that lets the sun in.")
    walls_w_per_k: dict[str, Positive] = pydantic.Field(
        {}, description="Conductance to other zones, by name. Give each wall once."
    )


class Building(Shadowed, Regulated):
    class Settings(Section):
        zones: dict[str, Zone] = pydantic.Field(
            min_length=1, max_length=200, description="By name."
        )
        setpoint_c: Number = pydantic.Field(22, description="For every zone.")
        effort: NonNegative = pydantic.Field(0.024, description="The weight on the units' output.")
        comfort: Positive = pydantic.Field(
            0.999, description="The weight on the error, per kelvin."
        )

    proof = "The bound is proved, in any weather, for exact zone data and no skipped tick."

    def __init__(self, context: Context, settings: Settings) -> None:
        self.settings = settings
        names, zones = tuple(settings.zones), settings.zones.values()
        ones = np.ones(len(names))
        action = ActionSpace(Field("output", "", "1 heats fully, −1 cools.", names), -ones, ones)
        super().__init__(context, [Field("state", "K", "Above the setpoint.", names)], [], action)
        scale = np.sqrt([1000 * zone.capacity_kj_per_k for zone in zones])
        rates, modes = np.linalg.eigh(_conductances(settings) / np.outer(scale, scale))
        shapes, self._to_modes = modes / scale[:, None], modes.T * scale
        kept = np.exp(-rates * context.period_s)
        heating = np.array([zone.power_w for zone in zones]) / scale**2
        a, b = (
            shapes * kept @ self._to_modes,
            shapes * ((1 - kept) / rates) @ self._to_modes * heating,
        )
        self.models = (Model.solved(a, b, np.diag(ones), np.diag(ones)),)
        self._mode_costs = settings.comfort * np.linalg.norm(shapes, axis=0) * kept / (1 - kept)

    def cost(self, transition: Transition) -> float:
        effort, error = (
            np.linalg.norm(transition.applied),
            np.linalg.norm(transition.after["state"]),
        )
        return float(self.settings.effort * effort + self.settings.comfort * error)

    def excess(self, real: Transition, shadow: Transition) -> float:
        """Whatever the weather adds to both, the errors differ by no more than the gap."""
        effort = np.linalg.norm(real.applied) - np.linalg.norm(shadow.applied)
        gap = np.linalg.norm(real.after["state"] - shadow.after["state"])
        return float(self.settings.effort * effort + self.settings.comfort * gap)

    def reserve(self, state: Vector, shadow: Vector) -> float:
        """Under the shadow's inputs each mode of the gap dies away: sum its geometric series."""
        return float(self._mode_costs @ np.abs(self._to_modes @ (state - shadow)))

    def terms(self) -> Terms:
        stake = self.reserve(np.full(self.state_size, _STAKE_K), np.zeros(self.state_size))
        return Terms(allowance=0.1, stake=stake, probation_memory_s=86400)

    def describe(self) -> Sequence[str]:
        return [f"A building of {self.state_size} zones. Only the units' output is limited."]


def _conductances(settings: Building.Settings) -> Vector:
    """Return G, with which the zones lose G·T."""
    problems, names = Problems(), list(settings.zones)
    losses = np.diag([z.outside_w_per_k + z.ground_w_per_k for z in settings.zones.values()])
    losses, one = losses.astype(float), np.eye(len(names))
    for name, zone in settings.zones.items():
        for other, conductance in zone.walls_w_per_k.items():
            place = f"zones.{name}.walls_w_per_k.{other}"
            if other not in names:
                problems.add(place, f"there is no such zone. {suggest(other, names)}")
            elif name in settings.zones[other].walls_w_per_k:
                problems.add(place, "this wall is given from both sides. Remove one.")
            else:
                across = one[names.index(name)] - one[names.index(other)]
                losses += conductance * np.outer(across, across)
    if not problems and np.linalg.eigvalsh(losses)[0] < 1e-9:
        problems.add("zones", "some have no path for heat to the outside or the ground. Add one.")
    problems.raise_any()
    return losses
