"""Device models as data files, and the one engine that drives them all."""

__all__: list[str] = []
