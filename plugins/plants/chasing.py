"""The chasing setting: a cost f ≥ 0 is shown, a point is chosen, and moving there costs a norm.

The state is the last action and nothing more, and any feasible point can be reached in one tick.
"""

from steadyhand.plugins.plants.shadowed import Shadowed
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Observation, Vector


class Chasing(Shadowed):
    convex = True
    """Whether f and the feasible set are."""
    euclidean = False
    """Whether `distance` is a multiple of the Euclidean one."""
    nested = False
    """Whether f is zero, and each tick's feasible set lies within the last one's."""
    coupling: str | None = None
    """What takes this site out of the setting after all, if anything does."""

    def hitting(self, observation: Observation, points: Vector) -> Vector:
        """Return f, at one point or at each row."""
        raise NotImplementedError

    def distance(self, points: Vector, other: Vector) -> Vector:
        """Return what moving costs, for one point or for each row."""
        raise NotImplementedError

    def corners(self, observation: Observation) -> Vector | None:
        """Return the feasible set's corners, in order round it, if it is a line or a polygon."""
        return None

    def cost(self, transition: Transition) -> float:
        before, point = transition.before, transition.applied
        return float(self.hitting(before, point) + self.distance(point, self.state(before)))

    def predict(self, observation: Observation, action: Vector) -> Vector:
        return action

    def reserve(self, state: Vector, shadow: Vector) -> float:
        """One move joins the shadow."""
        return float(self.distance(state, shadow))


def chasing(plant: Plant, *, convex: bool = False) -> Chasing:
    """Return the plant, or refuse one to which the chasing bounds do not carry over."""
    if not isinstance(plant, Chasing):
        cause = "this plant has a state that cannot be reset by one move"
    elif plant.coupling:
        cause = plant.coupling
    elif convex and not plant.convex:
        cause = "this plant's costs are not convex"
    else:
        return plant
    message = (
        f"its guarantee means nothing here, since {cause}. It suits set-points with a cost of "
        "moving, as in provisioning and cogeneration. Choose another."
    )
    raise InputError(Problem("use", message))
