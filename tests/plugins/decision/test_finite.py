from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from steadyhand import InputError, Observation
from steadyhand.plugins.studies.stress import search
from tests.finites import HEADER, finite, play, random_problem

TABLE = HEADER + "up,a0,up,1,1\nup,go,up,0.25,0\nup,go,down,0.75,-4\ndown,a0,up,,5\ndown,go,*,1,0\n"
LIMITED = finite(TABLE, plant={"forbidden": {"Down": ["GO"]}})


def always(action):
    return SimpleNamespace(propose=lambda _: [action])


def seen(plant, state, cost=0.0):
    readings = Observation(plant.readings, np.array([state, cost]), 1, 0.0)
    return plant.estimate(plant.imagine(0), readings, np.ones(1))


@given(st.floats() | st.sampled_from([0.0, 1.0]), st.floats() | st.floats(-1, 2))
def test_the_forbidden_action_is_taken_only_where_it_is_known_to_be_allowed(state, wish):
    plant = LIMITED.plant
    [action] = plant.project(seen(plant, state), np.array([wish])).action
    assert action == (state == 0 and 0.5 < wish < 1.5)


def test_the_simulator_counts_a_forbidden_action_itself():
    simulator = finite(
        TABLE, plant={"forbidden": {"down": ["go"]}}, simulator={"first_state": "down"}
    ).make_simulator()
    for action in (0, 1, 0.5, 7):
        simulator.write(np.array([action], float))
    assert simulator.outcome().limit_violations == 3


def test_outcomes_come_as_often_as_the_table_says():
    """Up is left with chance 3/4 and entered with chance 1/2, so it has 2/5 of the time."""
    costs, _, _ = play(finite(TABLE), always(1), 3000)
    assert costs.mean() == pytest.approx(0.4 * 0.75 * -4, abs=0.08)


def test_hindsight_is_the_best_of_all_sequences_under_the_same_luck():
    site = finite(random_problem(1, actions=2)[2], simulator={"noise": 1})

    def cost(sequence):
        simulator = site.make_simulator()
        for tick, action in enumerate(sequence, start=1):
            simulator.write(np.array([action], float))
            simulator.advance(tick)
        return simulator.outcome().cost

    assert site.hindsight("5s") == pytest.approx(min(map(cost, product(range(2), repeat=5))))


def test_a_cost_that_is_not_measured_comes_from_the_table_if_there_is_one():
    assert seen(LIMITED.plant, 1, np.nan).vector.tolist() == [1, -3, 0]
    names = {"states": ["up", "down"], "actions": ["a0", "go"]}
    unknown = finite(None, plant=names, simulator={"table": TABLE})
    assert seen(unknown.plant, 1, np.nan)["stale"]
    assert list(unknown.combiners) == ["limits-only"]


def test_a_spreadsheets_file_reads_as_the_clean_table(tmp_path):
    (tmp_path / "it.csv").write_text(
        "\ufeffMy machine;;;;\n\nReward;Next state;State;Action;Probability\r\n-1;up;up;a0;1\r\n"
        "4;Down;UP;go;0,75\r\n0;up;up;Go;0,25\r\n;;;;\r\n-5;up;down;a0;\r\n0;*;down;go;1\r\n"
    )
    ours = finite(None, plant={"file": str(tmp_path / "it.csv")}).plant.mdp
    assert ours.costs.tolist() == [[1, -3], [5, 0]]
    assert ours.moves.toarray().tolist() == [[1, 0], [0.25, 0.75], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    ("old", "new", "plant", "message"),
    [
        ("0.75", "0.7", {}, "plant.table, line 3: the chances of go in up add up to 0.95"),
        ("go,down", "go,dwon", {}, "line 4, next: there is no state 'dwon'. Did you mean down"),
        ("cost", "price", {}, "needs a column 'cost' or 'reward'"),
        (",,5", ",,", {}, "line 5, cost: has no value"),
        ("down,a0,up,,5\n", "", {}, "plant.safe: a0 is forbidden, or has no row, in down"),
        ("", "", {"forbidden": {"up": ["goo"]}}, "forbidden.up: there is no action 'goo'"),
        ("", "", {"states": ["up", "Up"]}, "plant.states: a name comes twice"),
        ("", "", {"features": {"x": [1, 2]}}, "plant.features.x: list `states`"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, plant, message):
    with pytest.raises(InputError, match=message):
        finite(TABLE.replace(old, new), plant=plant)


@pytest.mark.parametrize("seed", range(3))
def test_what_the_account_books_averages_to_the_true_loss_of_any_rule(seed):
    chances, costs, table = random_problem(seed)
    site, states = finite(table), np.arange(5)
    plant = site.plant
    account = plant.account(site.make_controller, plant.terms())

    def shares(rule):
        return np.linalg.matrix_power(chances[states, rule], 2**12)[0]

    rule = np.random.default_rng(seed).integers(3, size=5)
    booked = [account.exposure(plant.imagine(s), np.array([rule[s]])).excess for s in states]
    loss = shares(rule) @ costs[states, rule] - shares(0 * rule) @ costs[:, 0]
    assert shares(rule) @ booked == pytest.approx(loss, abs=1e-7)


def test_with_no_luck_in_the_table_the_promise_holds_on_every_stretch():
    """A jump pays 1 at once, and then costs 3 on each of four steps back. Staying costs 1."""
    rows = ["s0,a0,s0,1,1", "s0,jump,s4,1,-1", *(f"s{n},a0,s{n - 1},1,3" for n in range(1, 5))]
    site = finite(HEADER + "\n".join(rows), combiner={"stake": 30, "allowance": 0.1, "drip": 0})
    costs, actions, _ = play(site, always(1), 400, combiner=True)
    excess = np.append(0, (costs - 1.1).cumsum())
    assert (excess - np.minimum.accumulate(excess)).max() <= 30
    assert actions[200:].any()
    assert (play(site, always(1), 400)[0] - 1.1).sum() > 400


def test_the_budget_gives_the_advice_or_the_controllers_action_and_nothing_between():
    rows = "s,a0,s,1,1\ns,between,s,1,1.01\ns,dear,s,1,9"
    _, actions, _ = play(finite(HEADER + rows), always(2), 100, combiner=True)
    assert set(actions) == {0, 2}


def test_the_account_is_refused_where_the_controller_never_finds_its_way_back():
    rows = "fine,a0,fine,1,0\nfine,smash,broken,1,-1\nbroken,a0,broken,1,{}"
    with pytest.raises(InputError, match="same from every state"):
        finite(HEADER + rows.format(1))
    assert finite(HEADER + rows.format(0)).combiners.keys() == {"budget"}


def test_the_account_is_refused_against_a_controller_that_remembers(template):
    with pytest.raises(InputError, match="neither learns nor draws"):
        steadyhand.load(template("finite"), {"controller": {"use": "pid", "measured": "state"}})


def test_a_site_with_devices_needs_no_table_until_it_is_simulated(tmp_path):
    devices = {"box": {"driver": "framed", "port": str(tmp_path / "tty")}}
    site = finite(None, plant={"states": ["up"], "actions": ["a0", "go"]}, devices=devices)
    assert "With no table, only that limit is promised." in site.check()
    with pytest.raises(InputError, match=r"simulator\.table: the plant has no table"):
        site.simulate()


def test_stress_does_not_take_bad_luck_for_a_broken_promise():
    """A gamble is as good as its alternative on average, and its luck soon passes any stake."""
    rows = "s,gamble,s,0.5,100\ns,gamble,s,0.5,-100\ns,a0,s,1,0"
    attack = search.stress(finite(HEADER + rows, combiner={"stake": 1}), "50s", trials=1).attack
    assert abs(attack.cost - attack.trusted_cost) > 1
    assert not attack.broke_promise


@pytest.mark.parametrize(
    ("state", "wish", "reason"),
    [
        (0, 0, None),
        (0, 1, None),
        (1, 1, "a forbidden action"),
        (0, 2, "there is no such action"),
        (0, np.inf, "the action is not finite"),
        (np.nan, 1, "a reading is missing"),
    ],
)
def test_an_action_that_is_changed_is_named_as_such(state, wish, reason):
    plant = LIMITED.plant
    limited = plant.project(seen(plant, state), np.array([wish], float))
    assert (limited.action.tolist(), limited.reason) == ([0 if reason else wish], reason)
