"""`steadyhand probe`: reads devices, never writes, and says plainly what is wrong."""

__all__: list[str] = []
