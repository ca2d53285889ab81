"""Devices on a serial line of their own: a framed protocol, and lines of text."""

__all__: list[str] = []
