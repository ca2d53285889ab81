"""Expected values are from an independent prototype of the same model, or from a closed form."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import j0

import steadyhand
from benchmarks.links import OPEN, build, knowing_the_sinr, link, measure, play, policies
from steadyhand.plugins.plants.link.schemes import SCHEME_BITS, Curves, Ladder
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.spaces import Observation
from steadyhand.simulators.link.channel import SCENARIOS, SPELL_SLOTS

CURVES = Curves(5)
KNOWING = [(3.48, 0.023), (3.54, 0.022), (3.48, 0.023)]
EXPECTED = {  # throughput and block errors over 100 runs: clean, biased, stale
    "ILLA": [(3.39, 0.017), (0.89, 0.803), (1.22, 0.675)],
    "OLLA": [(3.13, 0.100), (3.13, 0.101), (2.51, 0.101)],
    "OLLA, down 0.1": [(3.17, 0.098), (3.06, 0.104), (2.55, 0.108)],
    "PI": [(3.17, 0.098), (3.10, 0.104), (2.58, 0.108)],
    "OLLA, set by scenario": [(3.37, 0.017), (3.17, 0.053), (2.60, 0.101)],
    "BayesLA, greedy": [(3.33, 0.015), (2.69, 0.273), (2.31, 0.352)],
    "BayesLA, closest": [(2.76, 0.014), (2.25, 0.222), (2.22, 0.238)],
    "BayesLA, capped": [(3.37, 0.016), (3.03, 0.099), (2.56, 0.137)],
}
TOLERANCES = {"clean": 0.08, "biased": 0.2, "stale": 0.08}
RUNS = 6


def seen(plant, **fields):
    values = [fields.get(field.name, 0) for field in plant.observation.fields]
    return Observation(plant.observation, np.array(values, float), 0, 0.0)


def test_the_error_curves():
    half_db = CURVES.needed_db(SCHEME_BITS[[0, 9, 28]], 0.5)
    assert half_db == pytest.approx([-6.8372, 3.0391, 18.7756], abs=5e-5)
    assert CURVES.errors(np.array(8.0))[14] == pytest.approx(0.00362968, abs=5e-9)
    assert SCHEME_BITS[16:18] == pytest.approx([2.5703, 2.5664], abs=5e-5)


def test_schemes_and_reports_by_sinr():
    sinr_db = np.array([-10, 0, 5, 10, 15, 20])
    assert [*map(Ladder(CURVES, 0.1).scheme, sinr_db)] == [0, 5, 11, 18, 23, 28]
    assert CURVES.reports(sinr_db).tolist() == [0, 4, 7, 10, 12, 15]


def test_the_ladder_finds_the_highest_scheme_where_they_are_out_of_order():
    needed_db = CURVES.needed_db(SCHEME_BITS, 0.1)
    for sinr_db in np.r_[needed_db, needed_db - 1e-6]:
        highest = max(np.flatnonzero(needed_db <= sinr_db), default=0)
        assert Ladder(CURVES, 0.1).scheme(sinr_db) == highest


def test_illa_by_report():
    site = link()
    illa = build(site, "illa", {})
    schemes = [illa.propose(seen(site.plant, cqi=cqi))[0] for cqi in range(16)]
    assert schemes == [0, 0, 0, 2, 4, 6, 8, 11, 13, 15, 18, 20, 22, 24, 26, 28]


def test_fading_has_rayleighs_power_and_clarkes_correlation():
    """For such a channel, the correlation of power at a lag is J0(2π·ν·lag)²."""
    channels = [link(seed=seed).make_simulator().channel for seed in range(60)]
    power = np.array([np.r_[c.spell(0).sinr_db, c.spell(1).sinr_db] for c in channels])
    power = 10 ** ((power - 15) / 10)
    assert power.mean() == pytest.approx(1, abs=0.08)
    assert (power < 0.1).mean() == pytest.approx(1 - np.exp(-0.1), abs=0.015)
    for lag in (10, 25, 38):
        found = np.corrcoef(power[:, lag:].ravel(), power[:, :-lag].ravel())[0, 1]
        assert found == pytest.approx(j0(2 * np.pi * 0.01 * lag) ** 2, abs=0.05)
    assert np.abs(np.diff(power))[:, SPELL_SLOTS - 1].mean() < 0.1  # no seam between spells


def test_reports_are_late_and_held():
    channel = link("stale").make_simulator().channel
    made = [0] * 9 + [5] * 5 + [10]
    assert [*map(channel.report, range(15))] == channel.spell(0).reports[made].tolist()
    assert channel.report(SPELL_SLOTS + 3) == channel.spell(0).reports[-5]


@pytest.mark.parametrize(("scenario", "expected"), [*zip(SCENARIOS, KNOWING, strict=True)])
def test_the_best_scheme_for_the_true_sinr(scenario, expected):
    rows = knowing_the_sinr(scenario, 30)
    assert rows[:, 0].mean() == pytest.approx(expected[0], abs=TOLERANCES[scenario])
    assert rows[:, 1].mean() == pytest.approx(expected[1], abs=0.005)
    assert -link(scenario).hindsight() / 5000 > rows[0, 0]


@pytest.mark.parametrize("label", EXPECTED)
@pytest.mark.parametrize(("column", "scenario"), [*enumerate(SCENARIOS)])
def test_expected_figures(label, column, scenario):
    """A few runs stand for 100, once the luck of their channels is divided out."""
    throughput, errors, _ = measure(scenario, *policies(scenario)[label], RUNS, OPEN).mean(axis=0)
    luck = knowing_the_sinr(scenario, 30)[:RUNS, 0].mean() / KNOWING[column][0]
    expected = EXPECTED[label][column]
    assert throughput / luck == pytest.approx(expected[0], abs=TOLERANCES[scenario])
    steered = policies(scenario)[label][0].startswith("olla")
    assert errors == pytest.approx(expected[1], abs=0.01 if steered else 0.03)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_ollas_offset_accounts_for_its_errors_exactly(scenario):
    site = link(scenario, OPEN)
    olla, twin = (build(site, "olla", {"most_offset_db": 1e6}) for _ in range(2))
    play(site, olla, 1001)  # it has not heard of the last block
    errors = play(site, twin, 1000).figures["block_errors"]
    assert errors == pytest.approx(0.1 - olla.offset_db / (1000 * (1 / 9 + 1)), abs=1e-12)


def test_olla_is_not_wound_up_by_anothers_schemes_or_by_missing_feedback():
    site = link()
    olla, now = build(site, "olla", {}), seen(site.plant, cqi=10)
    own, lost = olla.propose(now), seen(site.plant, error=1, stale=1)
    olla.observe(Transition(now, own - 5, now))
    olla.observe(Transition(now, own, lost))
    assert olla.offset_db == 0
    olla.observe(Transition(now, own, now))
    assert olla.offset_db == pytest.approx(1 / 9)


def test_olla_is_not_wound_down_by_the_fades_in_which_an_advisor_agrees_with_it():
    site = link()
    olla, good, fade = build(site, "olla", {}), seen(site.plant, cqi=10), seen(site.plant, cqi=0)
    failure = Transition(fade, olla.propose(fade), seen(site.plant, error=1))
    olla.observe(Transition(good, olla.propose(good) + 1, good))
    olla.observe(failure)
    assert olla.offset_db == 0
    olla.observe(Transition(good, olla.propose(good), good))
    olla.observe(failure)
    assert olla.offset_db == pytest.approx(1 / 9 - 1)


def test_the_proportional_term():
    site = link()
    pi, now = build(site, "olla-pi", {}), seen(site.plant, cqi=10)
    pi.observe(Transition(now, pi.propose(now), seen(site.plant, error=1)))
    assert pi.correction_db() == pytest.approx(-0.1 + 3 * 0.05 * (0.1 - 1))


@pytest.mark.parametrize("name", ["ucb", "linucb", "q-learning"])
def test_general_learners_far_outdo_random_schemes(name):
    site, rng = link(), np.random.default_rng(0)
    blind = SimpleNamespace(propose=lambda _: rng.uniform(0, 28, 1))
    learnt, drawn = (play(site, policy, 2500) for policy in (build(site, name, {}), blind))
    assert learnt.figures["throughput"] > 1.5 * drawn.figures["throughput"]
    assert learnt.limit_violations == 0


def test_the_benchmarks_loop_is_the_real_one():
    site = link("stale", {"plant.margin": 3})
    assert play(site, build(site, "olla", {}), 500).cost == site.simulate("500ms")["cost"]


@pytest.mark.parametrize("name", ["illa", "olla", "olla-pi"])
def test_they_refuse_another_plant(template, name):
    with pytest.raises(steadyhand.InputError, match="only the link plant"):
        steadyhand.load(template("linear"), controller=name)
