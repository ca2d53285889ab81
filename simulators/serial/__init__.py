"""Emulated devices for the serial drivers."""

__all__: list[str] = []
