"""The `stress` command."""

__all__: list[str] = []
