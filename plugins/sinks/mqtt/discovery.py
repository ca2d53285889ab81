"""Home Assistant's MQTT discovery: one retained message for each entity."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

from steadyhand.plugins.sinks.exhibit import Data
from steadyhand.plugins.sinks.mqtt.topics import Topics, slug

MOST_PARTS = 2500  # each is several entities, which the broker and Home Assistant keep for good
_DEVICE_CLASSES = {"A": "current", "V": "voltage", "W": "power", "kW": "power"}


class Entity(NamedTuple):
    component: str
    key: str
    """Unique within the site."""
    name: str
    config: Data


def announcements(
    site: str, prefix: str, topics: Topics, layout: Data, state: Data
) -> dict[str, Data]:
    """Return each entity's configuration, by its topic. Past `MOST_PARTS`, no part has any."""
    node = slug(topics.base)
    common = {
        "availability_topic": topics.status,
        "device": {"identifiers": [node], "name": site, "model": "Steadyhand"},
        "origin": {"name": "Steadyhand", "sw_version": version("steadyhand")},
    }
    if len(state["parts"]) > MOST_PARTS:
        layout = layout | {"panels": [], "inputs": [e for e in layout["inputs"] if not e["parts"]]}
    entities = [*_of_the_site(topics, layout, state), *_of_the_parts(topics, layout)]
    return {
        f"{prefix}/{component}/{node}/{slug(key)}/config": (
            {"name": name, "unique_id": f"{node}_{slug(key)}"} | config | common
        )
        for component, key, name, config in [*entities, *_inputs(topics, layout)]
    }


def _of_the_site(topics: Topics, layout: Data, state: Data) -> Iterator[Entity]:
    for key, name in (("mode", "Mode"), ("reason", "Cause"), ("health", "Health")):
        yield Entity("sensor", key, name, _reading(topics.state, key))
    for key, name in (("cost", "Cost"), ("limit_violations", "Limits passed")):
        yield Entity("sensor", key, name, _measured(topics.state, "", key))
    if state["budget"]:
        yield Entity(
            "sensor", "balance", "Balance", _measured(topics.state, "", "budget", "balance")
        )
    for field in layout["fields"]:
        config = _measured(topics.state, field["unit"], "values", field["name"])
        yield Entity("sensor", f"value_{field['name']}", field["label"], config)
    for load in state["loads"]:
        config = _measured(topics.load(load["name"]), load["unit"], "value")
        yield Entity("sensor", f"load_{load['name']}", f"Load on {load['name']}", config)


def _of_the_parts(topics: Topics, layout: Data) -> Iterator[Entity]:
    for panel in layout["panels"]:
        for part in panel["parts"]:
            topic = topics.part(part)
            alarm = {
                "state_topic": topic,
                "value_template": "{{ 'ON' if value_json.alarm else 'OFF' }}",
                "device_class": "problem",
            }
            yield Entity("binary_sensor", f"{part}/alarm", f"{part} alarm", alarm)
            if panel["commanded"]:
                applied = _measured(topic, layout["action"]["unit"], "applied")
                yield Entity("sensor", f"{part}/applied", f"{part} applied", applied)
                yield Entity("sensor", f"{part}/state", f"{part} state", _reading(topic, "state"))
            for field in panel["fields"]:
                config = _measured(topic, field["unit"], "values", field["name"])
                name = f"{part} {field['label']}"
                yield Entity("sensor", f"{part}/values/{field['name']}", name, config)


def _inputs(topics: Topics, layout: Data) -> Iterator[Entity]:
    for each in layout["inputs"]:
        if each["low"] == each["high"]:
            continue  # such as the price on a flat tariff
        for part in each["parts"] or ("",):
            config: Data = {"command_topic": topics.input(each["name"], part)}
            if not each["from_now"]:
                config |= {"min": each["low"], "max": each["high"], "step": 0.001, "mode": "box"}
            component = "text" if each["from_now"] else "number"
            name = f"{part} {each['label']}".strip()
            yield Entity(component, f"{part}/set/{each['name']}", name, config)


def _reading(topic: str, *keys: str) -> Data:
    """Keys are quoted, so that none can act as template code."""
    path = "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in keys)
    return {"state_topic": topic, "value_template": f"{{{{ value_json{path} }}}}"}


def _measured(topic: str, unit: str, *keys: str) -> Data:
    optional = {"unit_of_measurement": unit, "device_class": _DEVICE_CLASSES.get(unit)}
    given = {key: value for key, value in optional.items() if value}
    return _reading(topic, *keys) | {"state_class": "measurement"} | given
