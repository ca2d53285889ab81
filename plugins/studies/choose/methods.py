"""Each method of the decision table: what it needs, how a site uses it, and its example."""

import shlex
from dataclasses import dataclass

_COSTS = "A plant that tells what a tick cost, and actions that can be listed or put on a grid."
_MODEL = "A plant with a model to simulate, and actions that can be listed or put on a grid."
_TRAIN = "The extra `train`, and a simulator"
_LOG = "steadyhand sim site.toml --advisor ucb --set advisors.ucb.exploration=100 --record log.db"
_BRIEFLY = "--advisor none --for 15s --seeds 1 --jobs 1"


@dataclass(frozen=True, slots=True)
class Example:
    site: str
    """A file of this package, or a template."""
    duration: str
    baseline: str = "--advisor none"
    """What turns it into the run that is to be beaten."""
    logged: bool = False
    """Whether a log has to be made first."""
    training: str = ""
    """Options that keep the method's command short."""


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    title: str
    needs: str
    section: str
    """For the site file."""
    example: Example
    command: str = ""
    """To be run first, in the site's folder. It writes the file that the section names."""
    note: str = ""

    def trial(self, folder: str) -> list[str]:
        """Return the commands that run its example. The last two are the baseline and itself."""
        example = self.example
        simulate = f"steadyhand sim site.toml --for {example.duration}"
        return [
            shlex.join(["cd", f"./{folder}" if folder.startswith("-") else folder]),
            *[f"{_LOG} --for {example.duration}"] * example.logged,
            *[f"{self.command} {example.training}"] * bool(self.command),
            f"{simulate} {example.baseline}",
            simulate,
        ]


def _controller(use: str, *settings: str) -> str:
    return "\n".join(["[controller]", f'use = "{use}"', *settings])


def _advisor(use: str, *settings: str) -> str:
    return "\n".join(["[advisors.learner]", f'use = "{use}"', *settings])


def _exact(name: str, title: str) -> Method:
    example = Example("finite", "500h", "--controller greedy")
    return Method(name, title, "A finite plant with its table.", _controller(name), example)


def _bandit(name: str, title: str) -> Method:
    return Method(name, title, _COSTS, _advisor(name), Example("kiosk", "300h"))


_METHODS = (
    Method(
        "pid",
        "PID",
        "Any plant. Name your own field, and tune the gains.",
        _controller("pid", 'measured = "state"', "setpoint = 0", "kp = 0.5", "ki = 2"),
        Example("room", "30s", "--controller fixed"),
        note='For a linear plant whose matrices drift, "adaptive-gpc" is adaptive control.',
    ),
    Method(
        "greedy",
        "Static optimisation",
        "A plant whose model gives the cost of an action.",
        _controller("greedy"),
        Example("kiosk", "300h", "--controller fixed"),
    ),
    Method(
        "reward-model",
        "A supervised reward model",
        "A recording or a CSV file, and actions that can be listed or put on a grid.",
        _advisor("reward-model", 'log = "log.db"'),
        Example("kiosk", "300h", logged=True),
    ),
    _bandit("ucb", "One UCB bandit for each state"),
    _bandit("linucb", "LinUCB"),
    _bandit("contextual-gp", "A contextual Gaussian process"),
    _exact("policy-iteration", "Policy iteration"),
    _exact("value-iteration", "Value iteration"),
    _exact("linear-programme", "A linear programme"),
    Method(
        "approximate-dp",
        "Approximate dynamic programming",
        _MODEL,
        _advisor("approximate-dp"),
        Example("cart", "30s"),
    ),
    Method("tree-search", "Tree search", _MODEL, _advisor("tree-search"), Example("finite", "60h")),
    Method(
        "fitted-q",
        "Offline reinforcement learning, by fitted Q",
        f"{_TRAIN} for the report. A recording in which the actions vary.",
        _advisor("fitted-q.onnx"),
        Example("room", "50s", logged=True, training=f"{_BRIEFLY} --rounds 4"),
        "steadyhand train site.toml --recording log.db",
    ),
    Method(
        "bayes",
        "Bayesian optimisation",
        f"{_TRAIN}. A policy with a few numeric settings.",
        _advisor("bayes.toml"),
        Example("room", "30s", training=f"{_BRIEFLY} --rounds 3 --tune kp=0.05:2"),
        "steadyhand train site.toml --method bayes",
    ),
    Method(
        "policy-gradient",
        "Policy gradient",
        f"{_TRAIN}. A continuous action.",
        _advisor("policy-gradient.onnx"),
        Example("room", "30s", training=f"{_BRIEFLY} --rounds 6"),
        "steadyhand train site.toml --method policy-gradient",
    ),
    Method(
        "lookahead",
        "Model predictive control",
        "A plant that gives a linear programme: datacenter, provisioning or cogeneration.",
        _advisor("lookahead"),
        Example("provisioning", "7d"),
        note='Other plants have their own: "mpc" for linear ones, "battery-planner" and '
        '"garage-planner".',
    ),
    Method(
        "q-learning",
        "Reinforcement learning, by tabular Q-learning",
        f"{_COSTS} Discrete states, or `bins` for continuous ones.",
        _advisor("q-learning"),
        Example("finite", "1000h"),
        note="For too many states, train a network of your own on steadyhand.simulators.gym.",
    ),
)
METHODS = {method.name: method for method in _METHODS}
