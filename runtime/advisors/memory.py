"""In an advisor's process: deciding when to send the loop what the advisor has learnt."""

import time
import traceback
from typing import Any

from steadyhand.runtime.advisors.channel import LARGEST_BODY, Kind, frame
from steadyhand.runtime.policies import call_optional

_LEAST_PAUSE_S = 1.0
_BYTES_PER_S = 10_000  # on average, to spare an SD card
_SHARE_OF_TIME = 0.01


class Memory:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._due_s = 0.0

    def implant(self, advisor: Any) -> bool:
        """Return False if the advisor refuses it, as new code may. It is then forgotten."""
        try:
            if self.data:
                call_optional(advisor, "restore", self.data)
        except Exception as error:
            print(f"restore() raised {error!r}, so it starts afresh")
            self.data = b""
            return False
        return True

    def news(self, advisor: Any, *, now: bool = False) -> bytes:
        """Return a message for the loop if it is time and there is something new, or if asked."""
        started_s, data = time.monotonic(), self.data
        if started_s < self._due_s and not now:
            return b""
        try:
            data = bytes(memoryview(call_optional(advisor, "save") or b""))
            if len(data) > LARGEST_BODY:
                data = self.data
                raise ValueError(f"save() returned over {LARGEST_BODY // 2**20} MiB")
        except Exception:
            print(f"its state is not saved: {traceback.format_exc().splitlines()[-1]}")
        changed, self.data = data != self.data, data
        spent_s = time.monotonic() - started_s
        pause_s = max(_LEAST_PAUSE_S, spent_s / _SHARE_OF_TIME, changed * len(data) / _BYTES_PER_S)
        self._due_s = started_s + pause_s
        return frame(Kind.SAVED, now, data) if changed or now else b""
