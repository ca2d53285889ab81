"""Models of what is controlled."""

__all__: list[str] = []
