"""Policies that run untrusted."""

__all__: list[str] = []
