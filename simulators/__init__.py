"""The truth that plants only model: physics, emulated devices and faults."""

__all__: list[str] = []
