"""The pytest plugin: one test for a simulator, the wire and a rig."""

__all__: list[str] = []
