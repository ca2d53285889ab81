"""What is published and when, and what is accepted."""

import logging
import math
import threading
import time

from steadyhand.plugins.pages.charts import as_json
from steadyhand.plugins.sinks.board import Board
from steadyhand.plugins.sinks.entries import Entries, TooFastError
from steadyhand.plugins.sinks.exhibit import Data
from steadyhand.plugins.sinks.mqtt.discovery import MOST_PARTS, announcements
from steadyhand.plugins.sinks.mqtt.settings import MqttSettings
from steadyhand.plugins.sinks.mqtt.topics import Topics, default_base
from steadyhand.plugins.sinks.mqtt.turns import Turns
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.sinks.contract import Event, Link
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.summary import Summary

log = logging.getLogger(__name__)

_LARGEST_INPUT_BYTES = 100
_SHORTEST_GAP_S = 0.1  # between publications, however fast the mode flaps
_GAP_A_PART_S = 1e-4  # since each publication looks at every part, and may list its alarm
_QUIET_S = 60.0  # between log lines about refused inputs


class Mqtt(Board):
    Settings = MqttSettings

    def __init__(self, link: Link, settings: MqttSettings) -> None:
        from steadyhand.plugins.sinks.mqtt.broker import Broker

        super().__init__(link)
        self._settings = settings
        self._topics = topics = Topics(settings.topic or default_base(link.name))
        self._layout = self.exhibit.layout()
        self._entries = Entries(link)
        self._inputs = {
            topics.input(each["name"], part): (each["name"], part)
            for each in self._layout["inputs"]
            for part in each["parts"] or ("",)
        }
        self._retained: dict[str, bytes] = {}
        self._turns = Turns()
        self._headline: object = None
        self._missed_events = 0
        self._complained_s = -math.inf
        self._news = threading.Event()
        self._publishing = threading.Lock()
        filters = topics.inputs() if settings.inputs else []
        self._broker = Broker(settings, topics.status, filters, self._start_afresh, self._take)
        self._broker.start()
        threading.Thread(target=self._keep_publishing, daemon=True).start()
        log.info("mqtt: publishing under %s/", topics.base)
        if settings.discovery and len(self.exhibit.parts) > MOST_PARTS:
            log.info("mqtt: over %d parts, so Home Assistant is told only of the site.", MOST_PARTS)

    def tick(self, frame: Frame) -> None:
        super().tick(frame)
        if (headline := (frame.mode, frame.hold, frame.alarms)) != self._headline or frame.orders:
            self._headline = headline
            self._news.set()

    def summary(self, summary: Summary) -> None:
        super().summary(summary)
        if not self._retained:
            self._news.set()

    def event(self, event: Event) -> None:
        payload = as_json(event._asdict() | {"missed": self._missed_events})
        self._missed_events += not self._broker.deliver(self._topics.event, payload)

    def close(self) -> None:
        self._publishing.acquire()  # for good: nothing may follow "offline"
        self._publish()
        self._broker.close()

    def _start_afresh(self) -> None:
        """A broker that was restarted may have forgotten everything."""
        self._retained, self._turns = {}, Turns()
        self._news.set()

    def _keep_publishing(self) -> None:
        """This has its own thread, so that it can tell of a loop that has stalled."""
        while True:
            self._news.wait(self._settings.every - _SHORTEST_GAP_S)
            while self._broker.is_behind:
                time.sleep(_SHORTEST_GAP_S)
            self._news.clear()
            with self._publishing:
                self._publish()
            time.sleep(max(_SHORTEST_GAP_S, _GAP_A_PART_S * len(self.exhibit.parts)))

    def _publish(self) -> None:
        retained, state = self._retained, self.state()
        if not (state and self._broker.is_connected):
            return
        for topic, payload in self._messages(state, announce=not retained).items():
            if retained.get(topic) != payload:
                self._broker.retain(topic, payload)
                retained[topic] = payload

    def _messages(self, state: Data, *, announce: bool) -> dict[str, bytes]:
        topics, settings = self._topics, self._settings
        messages: dict[str, Data] = {}
        if announce and settings.discovery:
            prefix = settings.discovery_prefix
            messages = announcements(self.link.name, prefix, topics, self._layout, state)
        parts = self._turns.take(state.pop("parts"), time.monotonic())
        messages |= {topics.part(part["name"]): part for part in parts}
        messages |= {topics.load(load["name"]): load for load in state.pop("loads")}
        messages[topics.state] = state
        status = b"offline" if state["health"] == "stalled" else b"online"
        return {topic: as_json(data) for topic, data in messages.items()} | {topics.status: status}

    def _take(self, topic: str, payload: bytes, retained: bool) -> None:
        try:
            if topic not in self._inputs:
                self._entries.admit()
                raise InputError(Problem("", "there is no such input. Check the part and field."))
            field, part = self._inputs[topic]
            self._entries.enter({field: self._value_of(payload, retained)}, part)
        except InputError as error:
            if not isinstance(error, TooFastError):
                refusal = {"topic": topic[:300], "error": str(error)}
                self._broker.deliver(self._topics.refused, as_json(refusal))
            if time.monotonic() - self._complained_s > _QUIET_S:
                self._complained_s = time.monotonic()
                log.warning("mqtt: refused %r: %s", topic[:300], error)

    def _value_of(self, payload: bytes, retained: bool) -> float | str | None:
        if retained or len(payload) > _LARGEST_INPUT_BYTES:
            self._entries.admit()
            message = f"it is over {_LARGEST_INPUT_BYTES} bytes. Send the value alone."
            if retained:
                message = "the broker kept it from an unknown time ago. Publish it again."
            raise InputError(Problem("", message))
        text = payload.decode(errors="replace").strip().strip('"')
        try:
            return float(text)
        except ValueError:
            return None if text.lower() in ("", "none", "null") else text
