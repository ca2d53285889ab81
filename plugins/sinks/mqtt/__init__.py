"""State and events out to an MQTT broker; prices and drivers' inputs in."""

__all__: list[str] = []
