"""Trains an advisor for a site, and reports it on periods that it has not seen."""

from steadyhand.plugins.studies.train.training import Trained, train

__all__ = ["Trained", "train"]
