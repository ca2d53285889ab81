"""Link adaptation: which modulation and coding scheme a 5G sender uses in each slot."""

__all__: list[str] = []
