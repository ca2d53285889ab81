"""Optimisers that policies of several plants share."""

__all__: list[str] = []
