"""The `identify` command."""

__all__: list[str] = []
