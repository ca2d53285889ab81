"""SunSpec inverters, batteries and meters, on pysunspec2's model definitions."""

__all__: list[str] = []
