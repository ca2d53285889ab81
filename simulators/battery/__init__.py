"""A battery as it really is, with the home around it."""

__all__: list[str] = []
