import math

import numpy as np
import pytest

import steadyhand
from steadyhand import InputError, Observation, Transition
from steadyhand.plugins.advisors import tree_search
from steadyhand.plugins.decision import states
from tests.finites import HEADER, advisor, finite, play, random_problem

BANDITS = ["ucb", "linucb", "contextual-gp"]
PACED = """
class Paced:
    seconds = 0

    def __init__(self, plant):
        pass

    def pace(self, seconds):
        self.seconds = seconds

    def propose(self, observation):
        return [self.seconds]
"""


def test_ucb_keeps_within_auers_bound_on_a_worse_arm():
    """The bound on the mean number of pulls is 8·ln t/Δ² + 1 + π²/3."""
    site = finite(HEADER + "s,a0,s,0.8,1\ns,a0,s,0.2,0\ns,a1,s,0.2,1\ns,a1,s,0.8,0")
    _, actions, _ = play(site, advisor(site, "ucb", exploration=1), 1000)
    assert 10 < (actions == 0).sum() < 8 * math.log(1000) / 0.6**2 + 1 + math.pi**2 / 3


@pytest.mark.parametrize("name", [*BANDITS, "q-learning"])
def test_a_learner_ends_on_the_best_allowed_action_whatever_the_units(name):
    def actions(scale):
        rows = [f"s,a{n},s,1,{scale * (cost + 100)}" for n, cost in enumerate([3, 2, 1, 0])]
        site = finite(HEADER + "\n".join(rows), plant={"forbidden": {"s": ["a3"]}})
        return play(site, advisor(site, name), 60)[1]

    for scale in (1e-6, 1e6):
        assert (actions(scale)[30:] == 2).mean() > 0.7


def test_sharing_across_states_learns_sooner():
    """Each of 60 states is met about three times, which is too few to try five actions."""
    rows = [f"s{s},a{a},*,1,{(a - s / 15) ** 2}" for s in range(60) for a in range(5)]
    site = finite(HEADER + "\n".join(rows))
    settings = {"ucb": {}, "linucb": {"degree": 2}, "contextual-gp": {"memory": 30}}
    late = {n: play(site, advisor(site, n, **s), 180)[0][90:].mean() for n, s in settings.items()}
    assert late["contextual-gp"] < 0.15 < 2 < late["ucb"]
    assert late["linucb"] < 0.6


def test_q_learning_finds_the_exact_values():
    site = finite(random_problem(0)[2], controller={"use": "value-iteration", "discount": 0.7})
    exact, learner = site.make_controller().controller, advisor(site, "q-learning", discount=0.7)
    play(site, learner, 3000)
    for now in map(site.plant.imagine, range(5)):
        best = exact.propose(now)
        assert learner.q(now, best) == pytest.approx(exact.q(now, best), abs=0.25)


@pytest.mark.parametrize("name", ["tree-search", "approximate-dp"])
def test_a_planner_pays_now_to_save_later_as_the_exact_rule_does(template, name):
    site = steadyhand.load(template("finite"), controller="policy-iteration")
    states = [*map(site.plant.imagine, [0, 1, 2] * 3)]
    planner, exact = advisor(site, name), site.make_controller()
    ours, best = ([policy.propose(now)[0] for now in states][-3:] for policy in (planner, exact))
    assert ours == best == [1, 2, 2]


def test_on_the_wall_clock_tree_search_stops_by_time_and_not_by_count(template, monkeypatch):
    site, looks = steadyhand.load(template("finite")), []
    monkeypatch.setattr(tree_search.time, "monotonic", lambda: looks.append(0) or len(looks) / 1000)
    search = advisor(site, "tree-search", iterations=1)
    search.pace(0.2)
    assert search.propose(site.plant.imagine(1)) == [2]
    assert 100 < len(looks) < 200


def test_an_advisor_is_told_its_time_on_the_wall_clock_only(template, tmp_path):
    (tmp_path / "paced.py").write_text(PACED)
    advisors = [f"{tmp_path}/paced.py:Paced"]
    site = steadyhand.load(template("linear"), {"site.period": "20ms"}, advisors=advisors)
    for real_time, seconds in ((False, 0), (True, 0.005)):
        with site.open(real_time=real_time) as session:
            heard = (record.advice for record in (session.step() for _ in range(1000)))
            assert next(filter(None, heard))[0].action == [seconds]


def test_greedy_finds_the_minimum_of_a_continuous_cost(template):
    """With so little weight on effort, the cheapest action takes each zone to the setpoint."""
    site = steadyhand.load(template("building"), controller="greedy", advisors=[])
    now = site.plant.imagine(0.5)
    after = site.plant.predict(now, site.make_controller().propose(now))
    assert np.abs(after).max() < 0.1 * np.abs(site.plant.predict(now, np.zeros(6))).max()


def test_on_a_grid_a_bandit_passes_over_arms_that_the_limits_would_change(template):
    site = steadyhand.load(template("provisioning"), {"plant.serve_all": True})
    now = Observation(site.plant.observation, np.array([0, 0.7, 0, 0.3, 0]), 0, 0.0)
    assert advisor(site, "ucb").propose(now) == [0.75]


def test_the_reward_model_keeps_to_what_its_log_supports(tmp_path):
    site = finite(random_problem(0, states=2)[2])
    rows = "s0;a0;1\ns0;a1;2\nS1;a0;2\ns1;a1;1\n" * 5 + "s0;a2;99\n"
    (tmp_path / "log.csv").write_text("State;Action;Reward\n" + rows)
    model = advisor(site, "reward-model", log=str(tmp_path / "log.csv"))
    assert [model.propose(site.plant.imagine(state))[0] for state in (0, 1)] == [1, 0]


def test_nothing_is_learnt_across_a_gap_or_from_a_missing_reading():
    site = finite(random_problem(0)[2])
    plant, learner = site.plant, advisor(site, "ucb")
    blank, before, action = learner.save(), plant.imagine(0), np.zeros(1)
    learner.observe(Transition(before, action, plant.imagine(1, tick=1), gap=True))
    learner.observe(Transition(before, action, plant.imagine(1, tick=2)))
    learner.observe(Transition(before, action, plant.seen(1, 0, 1, 0, True)))
    assert learner.save() == blank


def test_memory_is_refused_once_the_actions_have_changed_places():
    table = random_problem(0)[2]
    saved = advisor(finite(table), "ucb").save()
    with pytest.raises(ValueError, match="other states or actions"):
        advisor(finite(table, plant={"actions": ["a2", "a1", "a0"]}), "ucb").restore(saved)


def test_a_full_table_forgets_the_state_that_it_met_longest_ago(monkeypatch):
    monkeypatch.setattr(states, "_MOST_NUMBERS", 4)
    plant = finite(random_problem(0)[2]).plant
    table = states.Table(plant, states.Binning(), (1,))
    for state in (0, 1, 0, 2):
        table.row(plant.imagine(state))[0] += 1
    assert [table.row(plant.imagine(state))[0] for state in (0, 2, 1)] == [2, 1, 0]


@pytest.mark.parametrize(
    ("plant", "name", "settings", "message"),
    [
        ("linear", "value-iteration", {}, "needs tables"),
        ("battery", "ucb", {}, "what one tick cost"),
        ("link", "tree-search", {}, "a model that it can simulate"),
        ("cogeneration", "linucb", {}, "over 4096 actions"),
        ("linear", "q-learning", {}, "needs discrete states"),
        ("linear", "ucb", {"state": ["state"]}, "state.x0 is continuous"),
        ("link", "ucb", {"state": ["cqj"]}, "no 'cqj'"),
        ("finite", "ucb", {"points": 3}, "lists its actions"),
    ],
)
def test_a_misfit_is_refused_with_what_the_method_needs(template, plant, name, settings, message):
    with pytest.raises(InputError, match=message):
        advisor(steadyhand.load(template(plant)), name, **settings)
