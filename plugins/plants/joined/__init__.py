"""Two plants in one loop, under one ledger. Neither knows of the other."""

__all__: list[str] = []
