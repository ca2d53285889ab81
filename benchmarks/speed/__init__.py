"""One benchmark a module. Its docstring is its method, and `measure(quick)` yields its figures."""

LONG = ("memory", "rig_long", "suite")
"""These take five minutes or more each, and run only when named."""
