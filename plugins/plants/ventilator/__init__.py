"""Pressure control of a test lung. Nothing here is for use on a person."""

__all__: list[str] = []
