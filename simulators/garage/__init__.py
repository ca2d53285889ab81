"""A garage's cars, wiring and bill."""

__all__: list[str] = []
