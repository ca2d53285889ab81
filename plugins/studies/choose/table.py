"""The decision table. The conditions are from Maggi, "Is Reinforcement Learning all you need?".

The first row that fits wins, so a problem gets the simplest method that can solve it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from steadyhand.plugins.studies.choose.methods import METHODS, Method
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest

Answer = bool | str


class Question(NamedTuple):
    text: str
    answers: tuple[str, ...] = ()
    """None for a question of yes or no."""


QUESTIONS = {
    "setpoint": Question("Is there just one knob, and one output to hold at a reference?"),
    "planning": Question("Does an action change the states that come later?"),
    "model": Question("Do you know what each action costs, and where it leads?"),
    "small": Question("Are there few enough states and actions to list in a table?"),
    "data": Question("Do you have a long log of states, varied actions and their costs?"),
    "related": Question(
        "Does one cost tell of others: no, in nearby states, or in nearby states and actions both?",
        ("no", "states", "both"),
    ),
    "expert": Question("Do you have a good policy already, with parameters to tune?"),
    "predictable": Question("Can you predict what is coming, a short way ahead?"),
    "compute": Question("Is there time to solve an optimisation at every tick?"),
}


class Row(NamedTuple):
    conditions: Mapping[str, Answer]
    methods: tuple[str, ...]
    reason: str


_BANDIT = {"planning": False, "data": False}
_UNKNOWN = "Actions do not affect later states, their costs are unknown and there is no log."
ROWS = (
    Row(
        {"setpoint": True},
        ("pid",),
        "One output has to be held by one knob. Feedback does that with no model and no training.",
    ),
    Row(
        {"planning": False, "model": True},
        ("greedy",),
        "Actions do not affect later states and their costs are known, so nothing has to be "
        "learnt or planned: take the cheapest.",
    ),
    Row(
        {"planning": False, "data": True},
        ("reward-model",),
        "Actions do not affect later states, and the log shows what they cost. Fit that and take "
        "the cheapest, with no exploring on the equipment.",
    ),
    Row(
        {**_BANDIT, "related": "no"},
        ("ucb",),
        f"{_UNKNOWN} No cost tells of another, so each action has to be tried in each state.",
    ),
    Row(
        {**_BANDIT, "related": "states"},
        ("linucb",),
        f"{_UNKNOWN} A regression for each action carries what it learns over to other states.",
    ),
    Row(
        {**_BANDIT, "related": "both"},
        ("contextual-gp",),
        f"{_UNKNOWN} One smooth model carries each trial over to nearby states and actions.",
    ),
    Row(
        {"model": True, "small": True},
        ("policy-iteration", "value-iteration", "linear-programme"),
        "Actions affect later states, and the model is known and small, so the best rule can be "
        "computed exactly before the first tick.",
    ),
    Row(
        {"model": True},
        ("approximate-dp", "tree-search"),
        "Actions affect later states, and the model is known but too large to solve. Simulating "
        "it from the states that really come up is enough.",
    ),
    Row(
        {"data": True},
        ("fitted-q",),
        "Actions affect later states and there is no model, but the log shows where they lead. "
        "Learn from that, with no exploring on the equipment.",
    ),
    Row(
        {"expert": True},
        ("bayes", "policy-gradient"),
        "Actions affect later states and there is no model or log. Improving a good policy takes "
        "far fewer trials than learning one from nothing.",
    ),
    Row(
        {"predictable": True, "compute": True},
        ("lookahead",),
        "Actions affect later states, the near future can be predicted and there is time to plan. "
        "Plan on the forecast, take the first step, and plan again.",
    ),
    Row(
        {},
        ("q-learning",),
        "Actions affect later states, and there is no model, log, good policy or usable forecast. "
        "Only trial and error is left, which takes the most ticks.",
    ),
)


@dataclass(frozen=True, slots=True)
class Choice:
    method: Method
    reason: str
    alternatives: tuple[Method, ...]
    """They suit the same problems."""


def choose(
    *,
    method: str | None = None,
    ask: Callable[[str], Answer] | None = None,
    **answers: Answer | None,
) -> Choice:
    """Return the method for a problem, or raise an `InputError` that names a missing answer.

    Args:
        method: One of `METHODS`, to look it up with no questions.
        ask: Given the name of each question that is needed and has no answer.
        answers: By the names of `QUESTIONS`. Those that the choice does not turn on are ignored.
    """
    known = _checked(answers)

    def holds(name: str, wanted: Answer) -> bool:
        if name not in known:
            if ask is None:
                raise unanswered(name)
            known.update(_checked({name: ask(name)}))
        return known[name] == wanted

    if method is None:
        row = next(r for r in ROWS if all(holds(*each) for each in r.conditions.items()))
        method = row.methods[0]
    elif method in METHODS:
        row = next(row for row in ROWS if method in row.methods)
    else:
        raise InputError(Problem("--method", f"there is no {method!r}. {suggest(method, METHODS)}"))
    others = tuple(METHODS[name] for name in row.methods if name != method)
    return Choice(METHODS[method], row.reason, others)


def unanswered(name: str) -> InputError:
    text, answers = QUESTIONS[name]
    how = f"--{name} {'|'.join(answers)}" if answers else f"--{name} or --no-{name}"
    return InputError(Problem(name, f"it needs an answer. {text} Give {how}."))


def _checked(answers: Mapping[str, Answer | None]) -> dict[str, Answer]:
    given, problems = {name: a for name, a in answers.items() if a is not None}, Problems()
    for name, answer in given.items():
        if name not in QUESTIONS:
            problems.add(name, f"there is no such question. {suggest(name, QUESTIONS)}")
        elif answer not in (allowed := QUESTIONS[name].answers or (True, False)):
            problems.add(name, f"found {answer!r:.40}. Give {' or '.join(map(repr, allowed))}.")
    problems.raise_any()
    return given
