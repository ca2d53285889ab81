"""The block-error target holds under any advice, and the judge can tell when it does not."""

import csv
import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from benchmarks.links import TEMPLATE, build, link, play
from steadyhand.plugins.plants.link.plant import Link
from steadyhand.plugins.studies.compare import compare
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.spaces import Observation
from steadyhand.simulators.link.judge import Judge

CONTEXT = link().plant.context
LIMITS = st.fixed_dictionaries(
    {"target": st.floats(0.01, 0.5), "margin": st.floats(1, 6), "credit": st.floats(0, 6)}
)
SLOT = st.tuples(
    st.floats() | st.floats(0, 28),  # advice
    st.integers(-1, 28) | st.just(0),  # the highest scheme that arrives
    st.sampled_from([True, True, True, False]),  # whether feedback does
    st.integers(1, 25),  # for how many slots
)


def hear(plant, before, applied, cqi=7, error=0):
    readings = Observation(plant.readings, np.array([cqi, error], float), 0, 0.0)
    return plant.estimate(before, readings, np.array([applied], float))


def worst_stretch(errors, target):
    excess = np.r_[0, np.cumsum(np.array(errors) - target)]
    return (excess - np.minimum.accumulate(excess)).max()


@given(LIMITS, st.lists(SLOT, min_size=1, max_size=12), st.booleans())
def test_any_advice_on_any_channel_keeps_the_bound(limits, spells, never_fades):
    plant, judge = Link(CONTEXT, Link.Settings(**limits)), Judge(**limits)
    now, errors, fades = hear(plant, None, 0), [], []
    for advice, highest, heard, slots in spells:
        for _ in range(slots):
            action = plant.project(now, np.array([advice])).action
            assert plant.project(now, action).action == action
            assert plant.allowed(now)[int(action[0])]
            fades.append(highest < 0 and not never_fades)
            errors.append(fades[-1] or bool(action[0] > max(highest, 0)))
            judge.add(failed=errors[-1], lowest_failed=fades[-1])
            now = hear(plant, now, action[0], error=errors[-1] if heard else math.nan)
        allowed = limits["margin"] + worst_stretch(fades, limits["target"]) + 1e-9
        assert sum(errors) <= limits["target"] * len(errors) + allowed
        assert worst_stretch(errors, limits["target"]) <= allowed + limits["credit"]
    assert judge.violations == 0


@pytest.mark.parametrize("scenario", ["clean", "biased", "stale"])
def test_hostile_advice_in_the_loop_uses_the_margin_and_no_more(scenario):
    site = with_learner(link(scenario, {"plant.margin": 10}), {}, combiner=False)
    with closing(Episode(site, seed=1)) as episode:
        reasons = {episode.step([28])[0].reason for _ in range(1000)}
    figures = episode.outcome.figures
    assert reasons == {None, "the block-error target"}
    assert episode.outcome.limit_violations == 0
    assert 9 < figures["worst_excess_errors"] <= 10 + figures["worst_burst_errors"]


@pytest.mark.parametrize(("margin", "violated"), [(10, False), (30, True)])
def test_the_simulator_catches_a_projection_that_is_too_lax(margin, violated):
    site = link("stale", {"plant.margin": 10, "simulator.mean_sinr_db": 20})
    simulator = site.make_simulator()
    site = link("stale", {"plant.margin": margin})
    site.make_simulator = lambda: simulator
    assert bool(play(site, build(site, "illa", {}), 1000).limit_violations) == violated


def test_the_judge_counts_a_stretch_that_spends_more_than_the_credit():
    judge = Judge(target=0.5, margin=1, credit=2)
    for failed in [False] * 100 + [True] * 7:
        judge.add(failed=failed, lowest_failed=False)
    assert (judge.violations, judge.worst_excess) == (1, 0)


@pytest.mark.parametrize("scheme", [-1, 2.5, 29, math.nan])
def test_the_simulator_counts_a_scheme_that_does_not_exist(scheme):
    simulator = link().make_simulator()
    simulator.write(np.array([scheme], float))
    assert simulator.outcome().limit_violations == 1


def test_a_channel_that_no_scheme_crosses_raises_an_alarm_and_is_no_violation(caplog):
    summary = link(overrides={"simulator.mean_sinr_db": -30}).simulate("200ms")
    assert (summary["plant"]["block_errors"], summary["limit_violations"]) == (1, 0)
    assert "even the lowest scheme" in caplog.text


def test_a_skipped_slot_sends_nothing():
    simulator = link(overrides={"simulator.mean_sinr_db": 80}).make_simulator()
    simulator.write(np.array([28.0]))
    simulator.advance(0.005)
    simulator.advance(0.009)
    assert simulator.outcome().cost == -6 * 948 / 1024


@pytest.mark.parametrize("nonsense", [math.nan, math.inf, -1, 0.5, 16])
def test_a_bad_reading_holds_the_report_and_counts_as_an_error(nonsense):
    plant = link().plant
    now = hear(plant, hear(plant, None, 0), 5, nonsense, nonsense)
    assert (now["cqi"], now["error"], now["debt"]) == (7, 1, pytest.approx(0.9))
    assert "feedback" in plant.alarms(now)


@pytest.mark.parametrize(("error", "debt"), [(0, 0), (1, 8.9)])
def test_a_restart_keeps_debt_and_forfeits_credit(error, debt):
    plant = link().plant
    now = hear(plant, None, 0)
    for _ in range(10):
        now = hear(plant, now, 5, error=error)
    now = plant.restarted(now)
    assert (now.layout, now.tick, now.time, now.vector.dtype) == (plant.observation, 0, 0, float)
    assert hear(plant, now, 0)["debt"] == pytest.approx(debt)


def test_feedback_alone_gives_the_simulators_figures():
    site, records = link("stale"), []
    tally, summary = site.plant.tally(), site.simulate("300ms")
    site.simulate("301ms", watch=records.append)
    for record in records:
        tally.add(record.readings, record.observation, record.applied)
    assert tally.outcome().cost == summary["cost"]
    assert tally.outcome().figures.items() <= summary["plant"].items()


def test_only_hard_limits_are_promised():
    assert any("Only this hard limit is promised" in line for line in link().plant.describe())
    with pytest.raises(steadyhand.InputError, match="cannot bound cost"):
        steadyhand.load(TEMPLATE, combiner="budget")


def test_a_study_shows_throughput_and_block_errors(tmp_path):
    study = compare(link(), duration="200ms", seeds=2, jobs=1, output=tmp_path)
    errors = np.mean([link(seed=n).simulate("200ms")["plant"]["block_errors"] for n in (0, 1)])
    for text in (str(study), (tmp_path / "study.html").read_text()):
        assert "block errors" in text
        assert f"{errors:.3f}" in text
    with (tmp_path / "summary.csv").open() as file:
        olla, hindsight = csv.DictReader(file)
    assert float(olla["plant.block_errors"]) == pytest.approx(errors)
    assert hindsight["plant.block_errors"] == ""


@pytest.mark.parametrize(
    ("errors", "wish", "scheme", "reason"),
    [
        (1, 27.6, 28, None),
        (1, 29, 28, "there is no such scheme"),
        (1, -1, 0, "there is no such scheme"),
        (1, math.nan, 0, "the action is not finite"),
        (2, 1, 0, "the block-error target"),
        (2, 0, 0, None),
    ],
)
def test_a_scheme_that_is_changed_is_named_as_such(errors, wish, scheme, reason):
    plant = Link(CONTEXT, Link.Settings(target=0.5, margin=1))
    now = hear(plant, None, 0)
    for _ in range(errors):
        now = hear(plant, now, 5, error=1)
    limited = plant.project(now, np.array([wish], float))
    assert (limited.action.tolist(), limited.reason) == ([scheme], reason)
    assert plant.safe(now).tolist() == [0]


def test_it_remembers_the_last_block_and_saves_up_no_more_than_the_credit():
    plant = Link(CONTEXT, Link.Settings(target=0.5, margin=1, credit=0.25))
    assert hear(plant, None, 0, math.nan).vector.tolist() == [0, 0, 0, 0, 0, 1]
    now = hear(plant, None, 0, 0)
    assert now.vector.dtype == float
    assert now.vector.tolist() == [0, 0, 0, 0, 0, 0]
    now = hear(plant, now, 0, 15, error=1)
    assert now.vector.tolist() == [15, 1, 2 * 120 / 1024, 0.05, 0.5, 0]
    now = hear(plant, hear(plant, now, 28), 28, math.nan)
    assert now.vector == pytest.approx([7, 0, 6 * 948 / 1024, 0.05 * 0.95**2, -0.25, 1])
