"""Logs a fault once when it starts and once when it clears."""

import logging
from collections.abc import Mapping

log = logging.getLogger(__name__)


class Alarms:
    """The faults that stand now, by the name of what has them."""

    def __init__(self) -> None:
        self.active: dict[str, str] = {}
        self._since: dict[str, int] = {}

    def update(self, tick: int, faults: Mapping[str, str]) -> None:
        """Take the full set of faults at this tick."""
        if faults == self.active:
            return
        for name in self.active.keys() - faults.keys():
            log.warning("%s: cleared after %d ticks.", name, tick - self._since.pop(name))
        for name, message in faults.items():
            self._since.setdefault(name, tick)
            if self.active.get(name) != message:
                log.warning("%s: %s", name, message)
        self.active = dict(faults)
