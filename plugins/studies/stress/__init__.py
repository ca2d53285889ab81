"""The `stress` command."""

from steadyhand.plugins.studies.stress.search import Findings, stress

__all__ = ["Findings", "stress"]
