"""Lets a large site's parts take turns, so that they flood neither the broker nor its clients."""

from collections.abc import Sequence

from steadyhand.plugins.sinks.exhibit import Data

PER_S, BURST = 500, 2500  # so that the largest garage goes out whole, at the default pace


class Turns:
    def __init__(self) -> None:
        self._credit = float(BURST)
        self._credited_s = 0.0
        self._last: dict[str, tuple[float, str | None]] = {}
        """By part: when it had its turn, and its alarm then."""

    def take(self, parts: Sequence[Data], now_s: float) -> list[Data]:
        """Return as many as the rate allows: those whose alarm has changed, then the stalest."""
        self._credit = min(self._credit + PER_S * (now_s - self._credited_s), BURST)
        due = sorted(parts, key=self._urgency)[: int(self._credit)]
        self._credit, self._credited_s = self._credit - len(due), now_s
        self._last |= {part["name"]: (now_s, part["alarm"]) for part in due}
        return due

    def _urgency(self, part: Data) -> tuple[bool, float]:
        turn_s, alarm = self._last.get(part["name"], (-1.0, None))
        return alarm == part["alarm"], turn_s
