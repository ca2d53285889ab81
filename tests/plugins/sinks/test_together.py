"""The load benchmark in short. Overruns are the benchmark's to judge, on a quiet machine."""

from benchmarks.speed.sinks import under_load


def test_every_sink_serves_at_once(mosquitto, tmp_path):
    summary, waits_s, scrapes, messages = under_load(tmp_path, 1, mosquitto)
    assert summary["dropped"] == {"dashboard": 0, "metrics": 0, "mqtt": 0, "recording": 0}
    assert min(len(waits_s), len(scrapes), messages) > 0
