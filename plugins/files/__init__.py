"""Readers for data files as people save them."""

__all__: list[str] = []
