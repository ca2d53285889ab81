"""The `identify` command."""

from steadyhand.plugins.studies.identify.fit import Identified, identify

__all__ = ["Identified", "identify"]
