"""Like nodes, coupled by a graph in their dynamics and their cost."""

__all__: list[str] = []
