"""A Markov decision process that is given by a table."""

__all__: list[str] = []
