"""The mathematics that learning controllers share."""

__all__: list[str] = []
