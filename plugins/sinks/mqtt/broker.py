"""The connection to the broker, which paho keeps up in a thread of its own."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from steadyhand.plugins.sinks.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

_KEEPALIVE_S = 20  # after 1.5 times this in silence, the broker publishes the will
_LONGEST_BACK_OFF_S = 30
_MOST_QUEUED = 1000
_PARTING_S = 0.8


class Broker:
    def __init__(
        self,
        settings: MqttSettings,
        status_topic: str,
        filters: Sequence[str],
        connected: Callable[[], None],
        received: Callable[[str, bytes, bool], None],
    ) -> None:
        self._address = settings.host, settings.port or (8883 if settings.tls else 1883)
        self._status_topic = status_topic
        self._filters = filters
        self._connected = connected
        self._received = received
        self._trouble = ""
        self._closing = False
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        if settings.tls:
            client.tls_set(str(settings.ca_file) if settings.ca_file else None)
        if settings.username:
            file = settings.password_file
            password = file.read_text(encoding="utf-8-sig").strip("\r\n") if file else None
            client.username_pw_set(settings.username, password)
        client.will_set(status_topic, "offline", qos=1, retain=True)
        client.max_queued_messages_set(_MOST_QUEUED)
        client.reconnect_delay_set(1, _LONGEST_BACK_OFF_S)
        client.on_connect = lambda _, __, ___, code, ____: self._on_connect(code)
        client.on_connect_fail = lambda *_: self._complain("cannot be reached")
        client.on_disconnect = lambda *_: self._complain("has dropped the connection")
        client.on_message = lambda _, __, message: self._on_message(message)

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    @property
    def is_behind(self) -> bool:
        """Whether the broker has yet to take what was published. paho would queue without end."""
        return self.is_connected and self._client.want_write()

    def start(self) -> None:
        self._client.connect_async(*self._address, _KEEPALIVE_S)
        self._client.loop_start()

    def retain(self, topic: str, payload: bytes) -> None:
        """Publish a state. The next one replaces it, so it is never queued for later."""
        self._client.publish(topic, payload, retain=True)

    def deliver(self, topic: str, payload: bytes) -> bool:
        """Publish now or after an outage. Return False if too many are waiting."""
        return self._client.publish(topic, payload, qos=1).rc.name != "MQTT_ERR_QUEUE_SIZE"

    def close(self) -> None:
        self._closing = True
        with suppress(RuntimeError, ValueError):  # then the will says it
            parting = self._client.publish(self._status_topic, "offline", qos=1, retain=True)
            parting.wait_for_publish(_PARTING_S)
            if parting.is_published():
                self._client.disconnect()

    def _on_connect(self, code: ReasonCode) -> None:
        if code.is_failure:
            self._complain(f"refuses the connection ({code})")
            return
        self._trouble = ""
        log.info("mqtt: connected to the broker at %s:%d.", *self._address)
        for topic in self._filters:
            self._client.subscribe(topic, qos=1)
        self._connected()

    def _on_message(self, message: MQTTMessage) -> None:
        self._received(message.topic, bytes(message.payload), message.retain)

    def _complain(self, trouble: str) -> None:
        if not (self._trouble or self._closing):
            self._trouble = trouble
            advice = "Trying on. Check the broker, and [sinks.mqtt] in the site file."
            log.warning("mqtt: the broker at %s:%d %s. %s", *self._address, trouble, advice)
