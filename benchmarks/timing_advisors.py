"""Advisors for the linear plant that differ only in the time that they take."""

import time

from steadyhand.plugins.controllers.lqr import Lqr


class Prompt(Lqr):
    pass


class Burner(Lqr):
    """Never lets go of its core, and misses the deadline of every tick that asks it."""

    def propose(self, observation):
        until = time.monotonic() + 0.02
        while time.monotonic() < until:
            pass
        return super().propose(observation)
