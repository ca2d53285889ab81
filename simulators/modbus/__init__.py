"""Emulated Modbus devices, backed by a simulator, with the faults that real ones have."""

__all__: list[str] = []
