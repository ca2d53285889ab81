"""What the dashboard and the report share: a style, a script, and the form of a chart."""

__all__: list[str] = []
