"""The program that runs in a sink's process: `python -m ... SOCKET_FD PARENT_PID`."""

import json
import logging
import os
import pickle
import socket
import threading
from collections.abc import Mapping

from steadyhand.runtime.advisors.channel import frame
from steadyhand.runtime.advisors.child import NICENESS, messages, step_back
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.desk import Desk, Hold, Order
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.registry import build
from steadyhand.runtime.settings import settings_of
from steadyhand.runtime.sinks.contract import Link
from steadyhand.runtime.sinks.frames import Unpacker
from steadyhand.runtime.sinks.outlet import Charter, News, Reply
from steadyhand.runtime.spaces import Readings

log = logging.getLogger("steadyhand.sink")


class Uplink(logging.Handler):
    """The way back to the loop, for any thread."""

    def __init__(self, channel: socket.socket) -> None:
        super().__init__()
        self._channel = channel
        self._sending = threading.Lock()

    def send(self, kind: Reply, content: object) -> None:
        with self._sending:
            self._channel.sendall(frame(kind, body=json.dumps(content).encode()))

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Reply.LOG, (record.levelno, self.format(record)))


class Connection(Link):
    def __init__(self, charter: Charter, uplink: Uplink) -> None:
        self.readings: Readings | None = None
        self._uplink = uplink
        self.adopt(charter)

    def adopt(self, charter: Charter) -> None:
        offer, section = charter.plant
        plant = offer.load()
        settings = settings_of(plant, section, charter.directory)
        self.plant: Plant = build(plant, charter.context, settings)
        self.name = charter.site_name
        self.advisors = charter.advisors
        self.devices = charter.devices
        self.directory = charter.directory
        self.observing = charter.observing
        self._source = charter.name
        self._desk = Desk(self.plant)

    def hold(self, mode: Hold) -> None:
        self._order(Order(self._source, mode))

    def enter(self, values: Mapping[str, float | None], part: str = "") -> None:
        self._order(Order(self._source, None, part, dict(values)))

    def lose(self, frames: int) -> None:
        """Have the loop count frames that came but could not be kept."""
        self._uplink.send(Reply.LOST, frames)

    def _order(self, order: Order) -> None:
        self._desk.check(order, self.readings).raise_any()
        self._uplink.send(Reply.ORDER, order)


def serve(channel: socket.socket, uplink: Uplink) -> None:
    incoming = messages(channel)
    charter: Charter = pickle.loads(next(incoming).body)
    offer, section = charter.sink
    try:
        link, plugin = Connection(charter, uplink), offer.load()
        os.nice(getattr(plugin, "niceness", NICENESS))
        sink = build(plugin, link, settings_of(plugin, section, charter.directory))
    except (InputError, OSError) as error:
        log.error("%s cannot start: %s", charter.name, error)
        return
    unpacker = Unpacker(link.plant.readings, link.plant.observation, link.plant.action.low.size)
    for kind, _, body in incoming:
        if kind == News.FRAME:
            tick = unpacker.unpack(body)
            link.readings = tick.readings
            call_optional(sink, "tick", tick)
        elif kind == News.CALL:
            call_optional(sink, *pickle.loads(body))
        elif kind == News.CHARTER:
            link.adopt(pickle.loads(body))
        else:
            call_optional(sink, "close")
            return


def _fail_with(thread: threading.ExceptHookArgs) -> None:
    """A sink that has lost a thread would look alive, so it ends and is started again."""
    log.error("A sink failed. Control goes on.", exc_info=thread.exc_value)
    os._exit(0)


def main() -> None:
    threading.excepthook = _fail_with
    channel = step_back(niceness=0)  # until it is known which sink this is
    uplink = Uplink(channel)
    logging.getLogger("steadyhand").addHandler(uplink)
    logging.getLogger("steadyhand").setLevel(logging.INFO)
    try:
        serve(channel, uplink)
    except Exception:
        log.exception("A sink failed. Control goes on.")
    os._exit(0)  # whatever threads the sink has left


if __name__ == "__main__":
    main()
