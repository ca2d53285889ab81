"""A linear plant with a quadratic cost."""

__all__: list[str] = []
