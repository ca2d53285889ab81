"""Recordings: writing them, reading them, replaying them, and restarting from them."""

__all__: list[str] = []
