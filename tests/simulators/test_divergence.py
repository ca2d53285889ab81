import json
import math

import numpy as np
import pytest

import steadyhand
from steadyhand.plugins.studies.stress.search import stress
from steadyhand.runtime.commands.display import print_json

RUNAWAY = {
    "rooms": {"simulator.a": 3},
    "linear": {"plant.a": [[3, 1], [0, 3]], "plant.input_low": [-1], "plant.input_high": [1]},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RUNAWAY)
def test_a_plant_that_runs_away_ends_the_run_and_says_so(template, caplog, name):
    summary = steadyhand.load(template(name), RUNAWAY[name], advisors=[]).simulate()
    assert summary["cost"] == math.inf
    assert summary["ticks"] == pytest.approx(math.log(1e30, 3), abs=6)
    assert caplog.text.count("The simulated plant diverged") == 1


def test_stress_does_not_vouch_for_such_a_plant(template):
    with pytest.raises(steadyhand.InputError, match="diverges with no advice"):
        stress(steadyhand.load(template("linear"), RUNAWAY["linear"]), "100ms")


def test_json_has_null_for_what_is_not_finite_at_any_depth(capsys):
    print_json({"cost": math.inf, "rows": [{"cost": math.nan}, (np.float32("inf"), 1.5)]})
    assert json.loads(capsys.readouterr().out) == {
        "cost": None,
        "rows": [{"cost": None}, [None, 1.5]],
    }
