"""A test lung on a ventilator rig."""

__all__: list[str] = []
