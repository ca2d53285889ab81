"""A live page for operators, and the HTTP API behind it."""

__all__: list[str] = []
