"""Sinks: the dashboard, Prometheus metrics and MQTT. Each runs in a process of its own."""

__all__: list[str] = []
