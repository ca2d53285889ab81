"""The dashboard's HTTP API, and the gate that it shares with the metrics."""

import re
import socket
import stat
import sys
from datetime import UTC, datetime, timedelta

import pytest

import steadyhand
from benchmarks.processes import Running, Server, eventually
from steadyhand.runtime.problems import InputError
from tests.hostile_names import part, write_site

SAFE = {"mode": "safe"}


def test_state_shows_each_part_and_limit(dashboard):
    state = dashboard.state(lambda state: state["loads"][0]["value"] > 10)
    assert [(x["name"], x["limit"]) for x in state["loads"]] == [
        (f"<i>main L{n}", 32) for n in "123"
    ]
    assert sum(each["applied"] for each in state["parts"]) <= 32
    assert {"trusted", "advised", "applied"} < part(state, "<script>").keys()
    assert 0 < state["budget"]["balance"] <= state["budget"]["stake"]


@pytest.mark.parametrize("mode", ["trusted", "safe"])
def test_a_hold_is_taken_and_released(dashboard, mode):
    assert dashboard.change("PUT", "/api/hold", {"mode": mode}).status == 202
    assert dashboard.state(lambda state: state["hold"])["mode"] == mode
    assert dashboard.request("GET", "/health").status == 200
    assert dashboard.change("DELETE", "/api/hold").status == 202
    dashboard.state(lambda state: state["mode"] == "advised")
    events = dashboard.request("GET", "/api/events").content["events"]
    assert any(f"holds the loop in {mode}" in event["message"] for event in events)


def test_a_departure_with_no_offset_is_on_the_sites_clock(dashboard):
    kolkata = datetime.fromtimestamp(dashboard.state()["time"], UTC) + timedelta(hours=5.5)
    leaving = (kolkata + timedelta(hours=3)).strftime("%Y-%m-%dT%H:%M:%S")
    entry = {"part": "<script>", "departure_time": leaving, "requested_kwh": 17}
    assert dashboard.change("POST", "/api/inputs", entry).status == 202
    state = dashboard.state(lambda state: part(state, "<script>")["values"]["requested_kwh"] == 17)
    values = part(state, "<script>")["values"]
    assert values["stay_h"] - values["parked_h"] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ({"part": "bay-4", "requested_kwh": 5}, 400, "Did you mean bay-3?"),
        ({"part": "bay-3", "requested_kwh": -1}, 400, "from 0 to"),
        ({"part": "bay-3", "requested_kwh": True}, 400, "Give a number"),
        ({"part": "bay-3", "plugged": 0}, 400, "cannot be entered"),
        ({"part": "bay-3", "departure_time": "tomorrow"}, 400, "Give a time such as"),
        ({"part": "bay-3", "departure_time": "1999-01-01T10:00"}, 400, "hours from now"),
        ({"part": ["bay-3"], "requested_kwh": 5}, 400, "in quotes"),
        ({"part": "bay-3"}, 400, "nothing to enter"),
        ('{"price": NaN}', 400, "Give a number"),
        ('{"price": 1' + "0" * 400 + "}", 400, "Give a number"),
        ('{"\\ud800": 1}', 400, "one JSON object"),
        ("[" * 4000, 400, "one JSON object"),
        (b"\xff", 400, "one JSON object"),
        (" " * 5000, 413, "at most 4096 bytes"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_input_is_refused_with_its_remedy(dashboard, body, status, told):
    response = dashboard.change("POST", "/api/inputs", body)
    assert (response.status, told in response.content["error"]) == (status, True), response.content


@pytest.mark.parametrize("body", [{}, {"mode": None}, {"mode": "advised"}, {"mod": "safe"}])
def test_a_mistaken_hold_is_not_taken_for_a_release(dashboard, body):
    assert dashboard.change("PUT", "/api/hold", body).status == 400


@pytest.mark.parametrize("query", ["span=9", "span=-1", "span=x", "part=bay-9"])
def test_history_refuses_what_it_does_not_have(dashboard, query):
    assert dashboard.request("GET", f"/api/history?{query}").status == 400


def test_every_change_needs_the_token(dashboard, running):
    token = dashboard.token
    wrong = ["", "Bearer ", f"Bearer {token[:-1]}", f"Bearer {token}x", "Bearer \xe9", token]
    wrong.append(running.server("metrics").authorised["Authorization"])
    for offered in wrong:
        for method, path in ("PUT", "/api/hold"), ("DELETE", "/api/hold"), ("POST", "/api/inputs"):
            response = dashboard.request(method, path, SAFE, {"Authorization": offered})
            assert response.status == 401
    assert dashboard.request("PUT", f"/api/hold?token={token}", SAFE).status == 401
    tick = dashboard.state()["tick"]
    assert dashboard.state(lambda state: state["tick"] > tick + 2)["hold"] is None
    assert token not in running.log
    assert stat.S_IMODE((running.folder / "dashboard.token").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "rebound.example"}, 401),
        ({"Host": "127.0.0.1.rebound.example"}, 401),
        ({"Host": "["}, 401),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_this_machine_reads_without_the_token(dashboard, headers, status):
    assert dashboard.request("GET", "/api/state", headers=headers).status == status


def test_the_page_is_cached_and_leaks_no_referrer(dashboard):
    first = dashboard.request("GET", "/")
    assert first.getheader("Referrer-Policy") == "no-referrer"
    assert "frame-ancestors 'none'" in first.getheader("Content-Security-Policy")
    again = dashboard.request("GET", "/", headers={"If-None-Match": first.getheader("ETag")})
    assert again.status == 304


def test_it_binds_to_loopback_unless_told(running):
    running.logged(r"dashboard: serving http://127\.0\.0\.1:")
    running.logged(r"metrics: serving http://127\.0\.0\.1:")


def test_beyond_loopback_reading_needs_the_token_and_changes_are_rate_limited(tmp_path):
    (tmp_path / "secret").write_text("0123456789abcdef\r\n")
    table = '[sinks.dashboard]\nhost = "0.0.0.0"\nport = 0\ntoken_file = "secret"'
    with Running(tmp_path, "run", write_site(tmp_path, table), "--advisor", "none") as running:
        server = running.server("dashboard")
        assert server.state()["budget"] is None
        for path in "/api/state", "/api/site", "/api/events", "/api/history", "/health":
            assert server.request("GET", path).status == 401
        assert server.request("GET", "/").status == 200
        assert 429 in (server.change("POST", "/api/inputs", {}).status for _ in range(5000))


def test_a_port_in_use_is_reported_and_control_goes_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        site = write_site(tmp_path, f"[sinks.dashboard]\nport = {taken.getsockname()[1]}")
        with Running(tmp_path, "run", site, "--advisor", "none") as running:
            running.logged("already in use.*Choose another host or port")
            running.process.terminate()
            assert running.process.wait() == 0
            assert "Traceback" not in running.log


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ('dashboard.host = "gateway"', "is no IP address"),
        ('dashboard.token_file = "short"', "16 to 512"),
        ('mqtt.topic = "a/#"', "is no topic"),
        ('mqtt.host = "mqtt://broker.example"', "a name or an address alone"),
        ('mqtt.password_file = "short"', "needs a username"),
    ],
)
def test_bad_settings_are_refused_before_the_start(tmp_path, table, told):
    (tmp_path / "short").write_text("hunter2")
    with pytest.raises(InputError, match=told) as raised:
        steadyhand.load(write_site(tmp_path, f"[sinks]\n{table}"), advisors=[])
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("sink", "package"),
    [("dashboard", "plotly"), ("metrics", "prometheus_client"), ("mqtt", "paho")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, sink, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=re.escape(f"pip install '.[{sink}]'")) as raised:
        steadyhand.load(write_site(tmp_path, f"[sinks.{sink}]"), advisors=[])
    assert "\n" not in str(raised.value)


def test_the_demo_serves_the_dashboard_until_it_is_stopped(tmp_path):
    with Running(tmp_path, "demo", "--dashboard") as demo:
        port, token = eventually(lambda: re.search(r":(\d+)/#token=(\S+)\n", demo.output)).groups()
        server = Server(int(port), token)
        assert server.change("PUT", "/api/hold", SAFE).status == 202
        server.state(lambda state: state["mode"] == "safe")
        demo.process.terminate()
        assert demo.process.wait() == 0
