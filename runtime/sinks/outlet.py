"""One sink's process, seen from the loop: a bounded pipe out, and orders and log lines back."""

import json
import logging
import math
import pickle
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from steadyhand.runtime.advisors.channel import Message, frame
from steadyhand.runtime.advisors.process import GoneError, Process
from steadyhand.runtime.choices import Choice
from steadyhand.runtime.clock import NS_PER_S
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.desk import Order
from steadyhand.runtime.registry import Offer
from steadyhand.runtime.sitefile import Table

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

log = logging.getLogger(__name__)

_WORKER = "steadyhand.runtime.sinks.worker"
MOST_BACKLOG_BYTES = 4 * 2**20
_STUCK_AFTER_NS = 10 * NS_PER_S  # in simulated time, where the loop waits for room
_NAP_NS = 1_000_000
_LONGEST_BACK_OFF_S = 300
_MOST_HEARD = 256  # in one tick


class News(IntEnum):
    """To the sink. All but frames are pickles, since it trusts the loop."""

    CHARTER = 1
    FRAME = 2
    CALL = 3
    """The name of one of the sink's methods, and its arguments."""
    CLOSE = 4


class Reply(IntEnum):
    """To the loop, in JSON."""

    ORDER = 1
    LOG = 2
    LOST = 3
    """How many frames it took but could not keep."""


@dataclass(frozen=True, slots=True)
class Charter:
    """What a sink's process is told when it starts."""

    name: str
    sink: tuple[Offer, Table]
    site_name: str
    plant: tuple[Offer, Table]
    directory: Path
    context: Context
    advisors: tuple[str, ...]
    devices: tuple[str, ...]
    observing: bool


def charters_for(site: "Site", sinks: Mapping[str, Choice], observing: bool) -> list[Charter]:
    assert site.plant_choice is not None
    plant = (site.plant_choice.offer, site.plant_choice.section)
    advisors = tuple(brief.name for brief in site.advisors)
    devices = tuple(name for _, named in site.drivers.values() for name in named)
    common = (site.name, plant, site.path.parent, site.plant.context, advisors, devices, observing)
    return [Charter(name, (sink.offer, sink.section), *common) for name, sink in sinks.items()]


class Outlet:
    _process: Process | None

    def __init__(
        self, charter: Charter, spawner: Executor, submit: Callable[[Order], None], lockstep: bool
    ) -> None:
        self.name = charter.name
        self.dropped = 0
        """Frames that it never got, or could not keep."""
        self.charter = charter
        self._spawner = spawner
        self._submit = submit
        self._patience_ns = _STUCK_AFTER_NS if lockstep else 0
        self._behind = self._closing = False
        self._back_off_s = 0.5
        self._restart_s = math.inf
        self._launch()

    @property
    def backlog(self) -> float:
        """Bytes that wait for the pipe. Infinite while its process is down."""
        return self._process.backlog if self._process else math.inf

    def offer(self, kind: News, message: bytes) -> None:
        """Queue a message for the next `exchange`, or drop it if the sink is too far behind."""
        if self.backlog > MOST_BACKLOG_BYTES and self._patience_ns and self._process:
            self.drain(time.monotonic_ns() + self._patience_ns)
            self._patience_ns *= not self.backlog
        if self._process and self.backlog <= MOST_BACKLOG_BYTES:
            self._process.queue(message)
        elif kind is News.FRAME:
            self.dropped += 1
            if self._process and not self._behind:
                self._behind = True
                log.warning("%s is not keeping up, and misses ticks. Control goes on.", self.name)

    def call(self, *method_and_arguments: object) -> None:
        """Queue a call that is never dropped for want of room. The caller bounds these."""
        if self._process:
            self._process.queue(frame(News.CALL, body=pickle.dumps(method_and_arguments)))

    def recharter(self, charter: Charter) -> None:
        """After a reload, tell its link of the new plant and advisors."""
        self.charter = charter
        if self._process:
            self._process.queue(frame(News.CHARTER, body=pickle.dumps(charter)))

    def exchange(self, deadline_ns: int = 0) -> None:
        """Write what the pipe will take, and handle what has come back."""
        if self._process is None and time.monotonic() >= self._restart_s:
            self._launch()
        try:
            for _ in range(_MOST_HEARD):
                if not (self._process and (message := self._process.receive(deadline_ns))):
                    break
                self._handle(message)
        except (GoneError, ValueError, TypeError) as error:
            if not self._closing:
                self._back_off_s = min(2 * self._back_off_s, _LONGEST_BACK_OFF_S)
                self._restart_s = time.monotonic() + self._back_off_s
                log.warning("%s: %s. Trying again in %g s.", self.name, error, self._back_off_s)
            self.kill()
        if self._behind and not self.backlog:
            self._behind = False
            log.warning("%s has caught up; it has missed %d ticks in all.", self.name, self.dropped)

    def drain(self, deadline_ns: int) -> None:
        """Exchange until the backlog is gone, or until the deadline."""
        self.exchange()
        while 0 < self.backlog < math.inf and (now_ns := time.monotonic_ns()) < deadline_ns:
            self.exchange(min(now_ns + _NAP_NS, deadline_ns))

    def ask_to_close(self) -> None:
        self._closing, self._restart_s = True, math.inf
        if self._process:
            self._process.send(frame(News.CLOSE))

    def await_close(self, deadline_ns: int) -> None:
        while self._process and time.monotonic_ns() < deadline_ns:
            self.exchange(deadline_ns)
        self.kill()

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process = None

    def _launch(self) -> None:
        self._process = Process(self._spawner, self._note_prints, _WORKER)
        self._process.send(frame(News.CHARTER, body=pickle.dumps(self.charter)))

    def _handle(self, message: Message) -> None:
        content = json.loads(message.body)
        if message.kind == Reply.ORDER:
            self._submit(Order(*content))
        elif message.kind == Reply.LOST:
            self.dropped += content
        else:
            log.log(content[0], "%s", content[1])

    def _note_prints(self, data: bytes) -> None:
        log.warning("%s: %s", self.name, data[-4000:].decode(errors="replace").rstrip())
