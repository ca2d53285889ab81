"""Trusted policies."""

__all__: list[str] = []
