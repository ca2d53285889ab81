"""Starts a plugin as an installable package. Each kind's folder holds its files, as templates."""

from steadyhand.plugins.scaffold.package import KINDS, new

__all__ = ["KINDS", "new"]
