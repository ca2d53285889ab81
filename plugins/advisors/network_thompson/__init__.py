"""Thompson sampling of a network's dynamics."""

__all__: list[str] = []
