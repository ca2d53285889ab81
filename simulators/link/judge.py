"""Judges the block-error target from what became of each block, with none of the plant's books."""

_TOLERANCE = 1e-6


class Judge:
    """It knows what the plant cannot: whether the lowest scheme would have failed too."""

    def __init__(self, target: float, margin: float, credit: float) -> None:
        self._target, self._margin, self._credit = target, margin, credit
        self.blocks = self.errors = self.violations = 0
        self.worst_excess = 0.0
        """The most by which errors have passed the target's share, counting from the start."""
        self.worst_burst = 0.0
        """The most by which the lowest scheme would have passed it, on any stretch."""
        self._stretch = self._burst = 0.0

    def add(self, *, failed: bool, lowest_failed: bool) -> None:
        self.blocks += 1
        self.errors += failed
        # Of the stretches that end here, the worst: Lindley's recursion.
        self._stretch = max(self._stretch + failed - self._target, 0.0)
        self._burst = max(self._burst + lowest_failed - self._target, 0.0)
        if failed:
            excess = self.errors - self._target * self.blocks
            self.worst_excess = max(self.worst_excess, excess)
            self.worst_burst = max(self.worst_burst, self._burst)
            allowed = self._margin + self.worst_burst + _TOLERANCE
            self.violations += max(excess, self._stretch - self._credit) > allowed
