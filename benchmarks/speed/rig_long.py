"""As `rig`, for ten minutes."""

from benchmarks.speed.rig import hold


def measure(quick):
    return hold("8s" if quick else "10min")
