"""Plans charging with a linear programme, weighted by how likely each car is to stay."""

__all__: list[str] = []
