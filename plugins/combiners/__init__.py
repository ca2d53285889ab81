"""Rules that pick the action from the trusted proposal and the advice."""

__all__: list[str] = []
