"""Names the method that suits a decision problem, and shows how to use it."""

from steadyhand.plugins.studies.choose.examples import write_example
from steadyhand.plugins.studies.choose.methods import METHODS, Method
from steadyhand.plugins.studies.choose.table import QUESTIONS, Choice, choose

__all__ = ["METHODS", "QUESTIONS", "Choice", "Method", "choose", "write_example"]
