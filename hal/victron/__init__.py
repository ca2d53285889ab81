"""A Victron GX device that runs ESS."""

__all__: list[str] = []
