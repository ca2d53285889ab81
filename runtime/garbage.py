"""Garbage collection in slack time, so that its pauses fall between ticks."""

import gc
import time

_OVERDUE = 10  # times a generation's threshold: it is then collected, slack or not
_FIRST_GUESS_NS = (100_000, 500_000, 5_000_000)


class Collector:
    """While it is open, what start-up built is never scanned, and only `use` collects."""

    def __init__(self) -> None:
        self._took_ns = list(_FIRST_GUESS_NS)
        self._thresholds = gc.get_threshold()
        self._was_enabled = gc.isenabled()
        gc.collect()
        gc.freeze()
        gc.disable()

    def use(self, slack_ns: int) -> None:
        """Collect the oldest generation that is due and should fit in `slack_ns`, if any."""
        counts = gc.get_count()
        if counts[0] <= self._thresholds[0]:
            return
        for generation in (2, 1, 0):
            count, threshold = counts[generation], self._thresholds[generation]
            fits = 2 * self._took_ns[generation] < slack_ns
            if count > threshold * (1 if fits else _OVERDUE):
                began_ns = time.monotonic_ns()
                gc.collect(generation)
                self._took_ns[generation] = time.monotonic_ns() - began_ns
                return

    def close(self) -> None:
        gc.unfreeze()
        if self._was_enabled:
            gc.enable()
