"""Real devices: transports, profiles, and their binding to a plant."""

__all__: list[str] = []
