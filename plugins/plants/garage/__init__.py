"""Electric cars that charge under shared limits."""

__all__: list[str] = []
