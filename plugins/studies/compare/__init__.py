"""Runs controllers, advisors and combiners on the same disturbances, and says which is better."""

from steadyhand.plugins.studies.compare.study import Study, compare

__all__ = ["Study", "compare"]
