import signal

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.processes import eventually
from tests.hostile_names import HOSTILE, part


@pytest.fixture
def metrics(running, dashboard):
    server = running.server("metrics")
    eventually(lambda: server.request("GET", "/health").status == 200)
    return server


def scrape(server):
    text = server.request("GET", "/metrics").content.decode()
    return {
        (sample.name.removeprefix("steadyhand_"), *map(sample.labels.get, sorted(sample.labels))): (
            sample.value
        )
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_metrics_follow_the_loop_and_keep_names_as_labels(metrics, dashboard):
    dashboard.change("PUT", "/api/hold", {"mode": "safe"})
    state = dashboard.state(lambda state: state["mode"] == "safe")
    found = eventually(lambda: (each := scrape(metrics))["mode", "safe"] and each)
    assert found["action", HOSTILE, "applied"] == part(state, HOSTILE)["applied"] == 0
    assert found["load_limit", "<i>main L1", "A"] == 32
    assert found["value", "price", ""] == 0.25
    assert (found["up",], found["held",], found["mode", "advised"]) == (1, 1, 0)
    assert found["budget_stake",] == state["budget"]["stake"]
    assert found["ticks_total",] > 0


def test_a_loop_that_hangs_is_unhealthy(metrics, running):
    running.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: metrics.request("GET", "/health").status == 503)
        assert metrics.request("GET", "/health").content == {"health": "stalled"}
        assert scrape(metrics)["up",] == 0
    finally:
        running.process.send_signal(signal.SIGCONT)
    eventually(lambda: metrics.request("GET", "/health").status == 200)
