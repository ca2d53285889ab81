"""Time series from files: prices, power and CO2 rates. One reader serves every plant."""

__all__: list[str] = []
