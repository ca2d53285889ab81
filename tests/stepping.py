"""Waiting for something to happen in a session that runs on the wall clock."""

import time


def step_until(session, done):
    """Return the first record that satisfies `done`."""
    deadline = time.monotonic() + 60
    while not done(record := session.step()):
        assert time.monotonic() < deadline
    return record
