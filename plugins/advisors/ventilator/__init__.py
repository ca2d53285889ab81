"""Learning pressure controllers for a test lung."""

__all__: list[str] = []
