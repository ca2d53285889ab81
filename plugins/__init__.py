"""The built-in plants, policies, combiners and studies."""

__all__: list[str] = []
