"""One self-contained page on what a recording holds."""

from steadyhand.plugins.studies.report.page import report

__all__ = ["report"]
