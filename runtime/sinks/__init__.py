"""What the loop tells the outside, and hears from it, through other processes."""

__all__: list[str] = []
