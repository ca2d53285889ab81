"""Measurements beside peers and targets. Run each as `python -m benchmarks.NAME`."""
