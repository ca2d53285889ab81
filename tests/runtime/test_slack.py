"""A confined thread works between ticks, and never stalls for good."""

import threading
import time

import pytest

from steadyhand.runtime import slack
from steadyhand.runtime.clock import Tick


@pytest.fixture
def start():
    def start(gate):
        done = threading.Event()

        def work():
            with gate.confining():
                done.set()

        threading.Thread(target=work, daemon=True).start()
        return done

    return start


def test_it_waits_for_the_end_of_a_tick_that_leaves_time(start, monkeypatch):
    monkeypatch.setattr(slack, "_PATIENCE_S", 60)
    gate = slack.Slack(period_s=60)
    gate.begin(Tick(0, 0, 0, time.monotonic_ns(), lateness_ns=60 * 10**9))
    done = start(gate)
    assert not done.wait(0.05)
    gate.begin(Tick(1, 0, 0, time.monotonic_ns()))
    assert done.wait(30)


def test_it_goes_on_if_the_loop_does_not(start):
    assert start(slack.Slack(period_s=0.001)).wait(30)
