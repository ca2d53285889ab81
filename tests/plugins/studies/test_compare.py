import csv
import json

import pytest
from distributed import LocalCluster
from scipy import stats

import steadyhand
from steadyhand.plugins.studies.compare import compare
from steadyhand.plugins.studies.compare.standings import margin
from steadyhand.plugins.studies.periods import Period

CONTROLLERS = """
import os
import numpy as np

class Soft:
    def __init__(self, plant):
        pass

    def propose(self, observation):
        return np.array([-observation["state"] @ [0.1, 0.6]])

class Crashes(Soft):
    def propose(self, observation):
        os._exit(1)
"""


@pytest.fixture
def site(template):
    path = template("linear")
    path.with_name("mine.py").write_text(CONTROLLERS)
    return steadyhand.load(path)


def mine(site, name):
    return f"{site.path.with_name('mine.py')}:{name}"


def test_savings_are_paired_and_a_crash_loses_no_other_run(site, command, tmp_path):
    controllers = ["lqr", mine(site, "Crashes"), mine(site, "Soft")]
    options = [word for name in controllers for word in ("--controller", name)]
    result = command("compare", site.path, *options, "--seeds", 3, "--for", "200ms", "--json")
    assert result.returncode == 1
    assert "Crashes alone failed in 3 runs" in result.stderr
    rows = {row["contender"]: row for row in json.loads(result.stdout)["standings"]}
    lqr, soft = (
        [
            steadyhand.load(site.path, controller=name, seed=n).simulate("200ms")["cost"]
            for n in range(3)
        ]
        for name in controllers[::2]
    )
    low, high = stats.ttest_rel(lqr, soft).confidence_interval()
    assert rows["Soft alone"]["saving"] == pytest.approx((low + high) / 2)
    assert rows["Soft alone"]["saving_margin"] == pytest.approx((high - low) / 2)
    assert rows["Crashes alone"]["failed"] == 3
    with (tmp_path / "study/runs.csv").open() as file:
        assert [
            float(r["cost"]) for r in csv.DictReader(file) if r["contender"] == "lqr alone"
        ] == lqr
    assert (tmp_path / "study/study.html").read_text().count("<svg") == 2


def test_an_interrupted_study_resumes_and_changed_code_runs_again(site, tmp_path):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    options = {"controllers": [mine(site, "Soft")], "seeds": 3, "duration": "50ms", "jobs": 1}
    options |= {"hindsight": False, "output": tmp_path / "study"}
    with pytest.raises(KeyboardInterrupt):
        compare(site, watch=interrupt, **options)
    with (tmp_path / "study/journal.txt").open("a") as file:
        file.write('\nabc {"summ')
    resumed = compare(site, **options)
    assert (resumed.reused, resumed.standings[0].runs) == (2, 3)
    site.path.with_name("mine.py").write_text(CONTROLLERS.replace("0.6", "0.75"))
    again = compare(site, **options)
    assert again.reused == 0
    assert again.standings[0].cost != resumed.standings[0].cost


def test_a_grid_gives_scenarios_and_only_varies_those_that_have_the_setting(site):
    study = compare(
        site,
        advisors=["turncoat"],
        combiners=["budget", "limits-only"],
        grid={"combiner.stake": [1, 2]},
        periods=["/20ms,simulator.disturbance=sine"],
        seeds=1,
        hindsight=False,
    )
    assert [row.contender for row in study.standings] == [
        "lqr alone",
        "turncoat under budget, combiner.stake=1",
        "turncoat under budget, combiner.stake=2",
        "turncoat under limits-only",
    ]
    assert study.standings[-1].verdict == "worse (one sample)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"advisors": ["turncote"]}, "--advisor: .*Did you mean turncoat"),
        ({"grid": {"controller.kp": [1]}}, "controller.kp: nothing in this study"),
        ({"periods": ["May"]}, "no period"),
        ({"grid": {"simulator.scale": range(10**6)}}, "Split the study"),
    ],
)
def test_mistakes_are_found_before_anything_runs(site, options, message):
    with pytest.raises(steadyhand.InputError, match=message):
        compare(site, **options)


def test_seeds_that_change_nothing_give_no_interval():
    assert margin([2.5, 2.5, 2.5]) is None


def test_a_period_may_carry_settings():
    period = Period.parse("2020-03-02/7d,simulator.sessions=a,b.csv,simulator.busy=2")
    assert (period.label, period.duration_s) == ("2020-03-02", 7 * 86400)
    assert period.settings == {"simulator.sessions": "a,b.csv", "simulator.busy": 2}


def test_a_cluster_gives_what_the_loop_gives_beside_the_hindsight_optimum(template):
    site = steadyhand.load(template("battery"), advisors=[])
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        study = compare(site, seeds=1, duration="2d", cluster=cluster.scheduler_address)
    expected = [site.simulate("2d")["cost"], site.hindsight("2d")]
    assert [row.cost for row in study.standings] == pytest.approx(expected)
