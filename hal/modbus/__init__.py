"""Modbus for any driver: addresses, buses, and polling off the cycle."""

__all__: list[str] = []
