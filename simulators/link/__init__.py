"""A fading radio channel, the receiver's reports on it, and a judge of block errors."""

__all__: list[str] = []
