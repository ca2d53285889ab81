"""One benchmark a module. Its docstring is its method, and `measure(quick)` yields its figures."""

LONG = ("memory", "month", "rig_long", "suite", "sweep")
"""These take five minutes or more each, and run only when named."""
