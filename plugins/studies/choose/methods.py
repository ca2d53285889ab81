"""Each method of the decision table: what it needs, how a site uses it, and its example."""

import shlex
from dataclasses import dataclass

_COSTS = "A plant that tells what a tick cost, and actions that can be listed or put on a grid."
_MODEL = "A plant with a model to simulate, and actions that can be listed or put on a grid."
_TABLES = "A finite plant with its table."
_TRAIN = "The extra `train`, and a simulator"


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    title: str
    needs: str
    example: str
    """The site that shows it."""
    section: str = ""
    """For the site file, unless a command does the work."""
    commands: tuple[str, ...] = ()
    """To be run first, in the site's folder."""
    duration: str = "2000h"
    """How long its example runs."""
    note: str = ""

    def trial(self, folder: str) -> list[str]:
        """Return the commands that run its example: the plain rule, and last the method."""
        simulate = f"steadyhand sim site.toml --for {self.duration}"
        baseline = "--controller fixed" if self.is_controller else "--advisor none"
        enter = shlex.join(["cd", "--", folder] if folder.startswith("-") else ["cd", folder])
        return [enter, *self.commands, f"{simulate} {baseline}", simulate]

    @property
    def is_controller(self) -> bool:
        return self.section.startswith("[controller]")


def _controller(name: str, *settings: str) -> str:
    return "\n".join(["[controller]", f'use = "{name}"', *settings])


def _advisor(use: str, *settings: str) -> str:
    return "\n".join(["[advisors.learner]", f'use = "{use}"', *settings])


_LOG = "steadyhand sim site.toml --advisor ucb --set advisors.ucb.exploration=100 --record log.db"
_METHODS = (
    Method(
        "pid",
        "PID",
        "Any plant. Name your own field, and tune the gains.",
        "room",
        _controller("pid", 'measured = "state"', "setpoint = 0", "kp = 0.5", "ki = 0.2"),
        duration="300s",
        note='Where the plant drifts or is unknown, "adaptive-gpc" is adaptive control.',
    ),
    Method(
        "greedy",
        "Static optimisation",
        "A plant whose model gives the cost of an action.",
        "kiosk",
        _controller("greedy"),
        duration="300h",
    ),
    Method(
        "reward-model",
        "A supervised reward model",
        "A recording or a CSV file, and actions that can be listed or put on a grid.",
        "kiosk",
        _advisor("reward-model", 'log = "log.db"'),
        (f"{_LOG} --for 300h",),
        duration="300h",
    ),
    Method("ucb", "One UCB bandit for each state", _COSTS, "kiosk", _advisor("ucb"), (), "500h"),
    Method("linucb", "LinUCB", _COSTS, "kiosk", _advisor("linucb"), (), "300h"),
    Method(
        "contextual-gp",
        "A contextual Gaussian process",
        _COSTS,
        "kiosk",
        _advisor("contextual-gp"),
        duration="300h",
    ),
    *(
        Method(name, title, _TABLES, "finite", _controller(name), duration="500h")
        for name, title in (
            ("policy-iteration", "Policy iteration"),
            ("value-iteration", "Value iteration"),
            ("linear-programme", "A linear programme"),
        )
    ),
    Method(
        "approximate-dp",
        "Approximate dynamic programming",
        _MODEL,
        "cart",
        _advisor("approximate-dp"),
        duration="300s",
    ),
    Method("tree-search", "Tree search", _MODEL, "finite", _advisor("tree-search"), (), "100h"),
    Method(
        "fitted-q",
        "Offline reinforcement learning, by fitted Q",
        f"{_TRAIN} for the report. A recording in which the actions vary.",
        "room",
        _advisor("fitted-q.onnx"),
        (f"{_LOG} --for 600s", "steadyhand train site.toml --advisor none --recording log.db"),
        duration="300s",
    ),
    Method(
        "bayes",
        "Bayesian optimisation",
        f"{_TRAIN}. A policy with a few numeric settings.",
        "cart",
        _advisor("bayes.toml"),
        ("steadyhand train site.toml --advisor none --method bayes",),
        duration="300s",
    ),
    Method(
        "policy-gradient",
        "Policy gradient",
        f"{_TRAIN}. A continuous action.",
        "cart",
        _advisor("policy-gradient.onnx"),
        ("steadyhand train site.toml --advisor none --method policy-gradient",),
        duration="300s",
    ),
    Method(
        "lookahead",
        "Model predictive control",
        "A plant that gives a linear programme: datacenter, provisioning or cogeneration.",
        "provisioning",
        _advisor("lookahead"),
        duration="7d",
        note='Other plants have their own: "mpc" for linear ones, "battery-planner" and '
        '"garage-planner".',
    ),
    Method(
        "q-learning",
        "Reinforcement learning, by tabular Q-learning",
        f"{_COSTS} Discrete states, or `bins` for continuous ones.",
        "finite",
        _advisor("q-learning"),
        note="For too many states, train a network of your own on steadyhand.simulators.gym.",
    ),
)
METHODS = {method.name: method for method in _METHODS}
