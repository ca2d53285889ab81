import numpy as np
import pytest

import steadyhand
from steadyhand import Observation, Transition

WIRING = {"use": "pid", "measured": "state.x0", "setpoint": 1}


@pytest.fixture
def loop(template):
    """Returns a step function for a PID at 1 s on one input within ±5, and the controller."""
    path = template("linear")

    def build(**gains):
        limits = {"plant.input_low": [-5], "plant.input_high": [5], "site.period": "1s"}
        site = steadyhand.load(path, {"controller": WIRING | gains, **limits})
        controller, ticks = site.make_controller(), iter(range(10_000))

        def step(measured, applied=None, controller=controller):
            seen = Observation(site.plant.observation, np.array([measured, 0, 0.0]), next(ticks), 0)
            action = controller.propose(seen)
            controller.observe(Transition(seen, action if applied is None else applied, seen))
            return action[0]

        return step, controller, site

    return build


def test_it_follows_the_textbook_law(loop):
    step, *_ = loop(kp=2, ki=0.5, kd=1, bias=0.25, smoothing="0")
    assert step(0.0) == pytest.approx(0.25 + 2 * 1 + 0.5 * 1)
    assert step(0.4) == pytest.approx(0.25 + 2 * 0.6 + 0.5 * 1.6 - 0.4)


def test_a_leaky_integral_settles_at_gain_times_time_constant(loop):
    step, *_ = loop(ki=0.5, leak="4s")
    assert [step(0.0) for _ in range(200)][-1] == pytest.approx(2)


def test_it_leaves_saturation_as_soon_as_the_error_turns(loop):
    step, *_ = loop(kp=1, ki=1)
    assert [step(0.0) for _ in range(100)][-1] == 5
    assert step(1.5) == pytest.approx(4 - 0.5 - 0.5)


def test_it_takes_over_from_the_applied_action(loop):
    step, *_ = loop(kp=3, ki=0.01)
    for _ in range(20):
        step(0.0, applied=np.array([-2.0]))
    assert step(0.0) == pytest.approx(-2 + 0.01)


def test_a_restored_controller_carries_on(loop):
    step, controller, site = loop(ki=1)
    step(0.0)
    twin = site.make_controller()
    twin.restore(controller.save())
    assert step(0.0, controller=twin) == 2


def test_unknown_fields_are_named_with_a_remedy(loop):
    with pytest.raises(steadyhand.InputError, match=r"measured.*Did you mean state\.x1"):
        loop(measured="state.x11")
    with pytest.raises(steadyhand.InputError, match="Name one part"):
        loop(measured="state")
