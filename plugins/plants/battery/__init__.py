"""A battery behind a grid connection. Power is positive into the battery and into the site."""

__all__: list[str] = []
