"""What a method may need of a plant. Each function returns it, or refuses the plant."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from steadyhand.plugins.plants.vector import Dynamics
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem

if TYPE_CHECKING:
    from steadyhand.plugins.solvers.mdp import Mdp


def cost_of(plant: Plant) -> Callable[[Transition], float]:
    need = "a plant that can tell what one tick cost, with a cost(transition) method"
    cost: Callable[[Transition], float] = _needed(getattr(plant, "cost", None), need)
    return cost


def dynamics_of(plant: Plant) -> Dynamics:
    need = "a model that it can simulate, as a linear plant or a finite one with a table has"
    dynamics: Dynamics = _needed(getattr(plant, "dynamics", lambda: None)(), need)
    return dynamics


def mdp_of(plant: Plant) -> "Mdp":
    """The observation's `state` is then the index of a row."""
    need = "tables of chances and costs, as a finite plant with a `table` or a `file` has"
    mdp: Mdp = _needed(getattr(plant, "mdp", None), need)
    return mdp


def _needed(member: Any, need: str) -> Any:
    if member is None:
        message = f"it needs {need}. `steadyhand choose` helps to find a method that fits."
        raise InputError(Problem("use", message))
    return member
