import numpy as np
import pytest

import steadyhand
from steadyhand.plugins.advisors.onnx import Onnx
from steadyhand.runtime.spaces import Observation
from tests.models import linear_model

pytestmark = pytest.mark.usefixtures("onnxruntime")


@pytest.fixture
def build(template):
    plant = steadyhand.load(template("linear")).plant
    now = Observation(plant.observation, np.array([1.0, 2, 0]), 0, 0.0)
    return lambda model: (Onnx(plant, Onnx.Settings(model=model)), now)


def test_check_refuses_a_model_for_another_plant_with_both_shapes(template, command, tmp_path):
    linear_model(tmp_path / "wide.onnx", np.ones((5, 1)))
    result = command("check", template("linear"), "--advisor", "wide.onnx")
    assert result.returncode == 2
    assert "['batch', 5]" in result.stderr
    assert "[1, 3]" in result.stderr


def test_a_model_is_judged_by_what_it_returns_and_not_by_what_it_declares(build, tmp_path):
    with pytest.raises(steadyhand.InputError, match=r"shape \[1, 4\].*shape \[1, 1\]"):
        build(linear_model(tmp_path / "liar.onnx", np.ones((3, 4)), declared=1))
    advisor, now = build(linear_model(tmp_path / "modest.onnx", np.ones((3, 1)), declared=4))
    assert advisor.propose(now).tolist() == [3]
    assert not hasattr(advisor, "q")


def test_a_q_output_is_offered(build, tmp_path):
    advisor, now = build(
        linear_model(tmp_path / "q.onnx", np.ones((3, 1)), q_weights=[[3], [4], [0]])
    )
    assert advisor.q(now, np.zeros(1)) == 11


def test_a_file_that_is_no_model_is_named(build, tmp_path):
    (tmp_path / "notes.onnx").write_text("hello")
    with pytest.raises(steadyhand.InputError, match=r"notes\.onnx is no model"):
        build(tmp_path / "notes.onnx")
