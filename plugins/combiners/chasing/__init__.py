"""Combiners for the chasing setting. They stay near the advisor, and loosely near the controller.

In their bounds C is the combiner's total cost, and A and R are the totals that the advisor and the
trusted controller would have had alone. Totals never forget.
"""

__all__: list[str] = []
