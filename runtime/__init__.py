"""The loop, its contracts and its wiring. It names no plant, device or algorithm."""

__all__: list[str] = []
