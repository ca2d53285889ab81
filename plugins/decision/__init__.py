"""What the decision methods share, so that each works on any plant that fits it."""

__all__: list[str] = []
