"""Against Debian's mosquitto."""

import json
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.processes import Mosquitto, Running, eventually
from steadyhand.plugins.sinks.mqtt.broker import Broker
from steadyhand.plugins.sinks.mqtt.settings import MqttSettings
from steadyhand.plugins.sinks.mqtt.topics import default_base, slug
from steadyhand.plugins.sinks.mqtt.turns import Turns
from tests.hostile_names import HOSTILE, write_site


class Listener:
    def __init__(self, port, *login):
        self.heard = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        if login:
            self.client.username_pw_set(*login)
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_message = lambda _, __, message: self.heard.append(
            (message.topic, message.payload.decode(errors="replace"))
        )
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def latest(self, topic):
        return dict(self.heard.copy()).get(topic)

    def wait_for(self, topic, wanted=bool):
        def look():
            found = (json.loads(payload) for at, payload in self.heard.copy() if at == topic)
            return next(filter(wanted, found), None)

        return eventually(look)

    def wait_for_status(self, status):
        eventually(lambda: self.latest("site/status") == status)


@contextmanager
def publishing(folder, broker, more=""):
    table = f'[sinks.mqtt]\nport = {broker.port}\ntopic = "site"\nevery = "200ms"\n{more}'
    with Running(folder, "run", write_site(folder, table), "--advisor", "none") as running:
        yield running


@pytest.fixture(scope="module")
def listener(mosquitto, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mqtt")
    with Mosquitto(mosquitto, folder) as broker, Listener(broker.port) as listening:
        listening.client.publish("site/set/price", "0.11", 1, retain=True).wait_for_publish()
        with publishing(folder, broker):
            listening.wait_for_status("online")
            yield listening


def test_state_and_events_go_out(listener):
    assert listener.wait_for("site/state")["mode"] == "trusted"
    assert listener.wait_for("site/parts/bay-3", lambda part: part["applied"])["applied"] <= 32
    assert listener.wait_for(f"site/parts/{slug(HOSTILE)}")["name"] == HOSTILE
    listener.wait_for("site/event", lambda event: "Mode trusted" in event["message"])


def test_discovery_points_at_values_that_exist(listener):
    configs = {t: json.loads(p) for t, p in listener.heard if t.startswith("homeassistant/")}
    assert {"<script> applied", "Mode", "Price"} < {each["name"] for each in configs.values()}
    assert len({each["unique_id"] for each in configs.values()}) == len(configs)
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert config["availability_topic"] == "site/status"
        if topic.startswith("homeassistant/sensor/"):
            value = listener.wait_for(config["state_topic"])
            path = re.fullmatch(r'\{\{ value_json((\["\w+"\])+) \}\}', config["value_template"])
            for key in re.findall(r"\w+", path[1]):
                value = value[key]


def test_a_price_and_a_drivers_word_come_in(listener):
    publish, topic = listener.client.publish, f"site/parts/{slug('<script>')}"
    publish("site/set/price", " 0.31\n")
    publish(f"{topic}/set/requested_kwh", "12.5")
    publish(f"{topic}/set/departure_time", listener.wait_for("site/state")["time"] + 7200)
    listener.wait_for("site/state", lambda state: state["values"]["price"] == 0.31)
    listener.wait_for(topic, lambda part: part["values"]["requested_kwh"] == 12.5)
    listener.wait_for(topic, lambda part: abs((part["values"]["stay_h"] or 0) - 2) < 0.1)


@pytest.mark.parametrize(
    ("topic", "payload", "told"),
    [
        ("site/set/price", "nan", "found nan"),
        ("site/set/price", "1e9", "found 1000000000"),
        ("site/set/price", "0,3", "found '0,3'"),
        ("site/set/price", b"\xff", "found '\ufffd'"),
        ("site/set/price", "1" * 10**6, "over 100 bytes"),
        ("site/set/hold", "safe", "no such input"),
        ("site/parts/bay-9/set/requested_kwh", "5", "no such input"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_input_is_refused(listener, topic, payload, told):
    listener.client.publish(topic, payload)
    listener.wait_for("site/refused", lambda no: no["topic"] == topic and told in no["error"])


def test_a_price_of_unknown_age_is_refused(listener):
    listener.wait_for("site/refused", lambda refusal: "unknown time ago" in refusal["error"])


def test_it_outlasts_its_broker_and_leaves_a_will(mosquitto, tmp_path):
    broker = Mosquitto(mosquitto, tmp_path)
    with broker, publishing(tmp_path, broker) as running:
        running.logged("mqtt: connected")
        broker.__exit__()
        running.logged("has dropped the connection")
        with Listener(broker.__enter__().port) as listening:
            listening.wait_for_status("online")
            assert listening.latest("homeassistant/sensor/site/mode/config")
            running.process.kill()
            listening.wait_for_status("offline")


def test_it_logs_in_and_says_goodbye(mosquitto, program, tmp_path):
    (tmp_path / "password").write_text("open sesame\n")
    users = tmp_path / "users"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", users, "me", "open sesame"], check=True
    )
    login = 'username = "me"\npassword_file = "password"\ndiscovery = false'
    with (
        Mosquitto(mosquitto, tmp_path, f"password_file {users}") as broker,
        Listener(broker.port, "me", "open sesame") as listening,
        publishing(tmp_path, broker, login) as running,
    ):
        listening.wait_for_status("online")
        running.process.terminate()
        listening.wait_for_status("offline")
        assert "sesame" not in running.log
        assert all(topic.startswith("site/") for topic, _ in listening.heard)


@given(st.text(), st.text())
def test_any_name_is_one_level_of_its_own(name, other):
    assert re.fullmatch(r"[\w-]+", slug(name), re.ASCII)
    assert (slug(name) == slug(other)) == (name == other)


def test_the_default_topic_is_the_sites_name():
    assert default_base("North Depot") == "steadyhand/north-depot"
    assert default_base("車庫 1") != default_base("倉庫 1")


def test_a_large_fleet_takes_turns_and_a_new_alarm_goes_first():
    turns, parts = Turns(), [{"name": str(n), "alarm": None} for n in range(10_000)]
    rounds = [turns.take(parts, now_s) for now_s in (100, 105, 110, 115)]
    assert [part for taken in rounds for part in taken] == parts
    parts[-1]["alarm"] = "silent"
    assert turns.take(parts, 116) == [parts[-1], *parts[:499]]


def test_a_large_fleet_announces_the_site_and_no_part(mosquitto, template, tmp_path):
    with Mosquitto(mosquitto, tmp_path) as broker, Listener(broker.port) as listener:
        settings = "plant.nodes=2501", f"sinks.mqtt.port={broker.port}", "sinks.mqtt.topic=site"
        arguments = (f"--set={each}" for each in settings)
        with Running(tmp_path, "run", template("network"), "--advisor=none", *arguments):
            listener.wait_for("site/parts/battery-1")
    announced = [topic for topic, _ in listener.heard if topic.startswith("homeassistant/")]
    assert "homeassistant/sensor/site/mode/config" in announced
    assert not any("battery-" in topic for topic in announced)


def test_a_broker_that_takes_nothing_is_known_to_be_behind(mosquitto, tmp_path):
    with Mosquitto(mosquitto, tmp_path) as server:
        broker = Broker(MqttSettings(port=server.port), "status", [], lambda: None, print)
        broker.start()
        eventually(lambda: broker.is_connected)
        server._process.send_signal(signal.SIGSTOP)
        broker.retain("more-than-the-sockets-hold", bytes(20_000_000))
        time.sleep(0.1)
        was_behind = broker.is_behind
        server._process.send_signal(signal.SIGCONT)
        eventually(lambda: not broker.is_behind)
        broker.close()
    assert was_behind
