"""Commands that run a site several ways and compare."""

__all__: list[str] = []
