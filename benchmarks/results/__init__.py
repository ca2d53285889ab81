"""Studies of cost and safety. Run each as `python -m benchmarks.results.NAME`."""
