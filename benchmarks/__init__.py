"""Measurements that take too long for tests, or that depend on the machine.

`speed/` holds the benchmarks that `make bench` runs, and that write docs/benchmarks.md.
`results/` holds studies of cost and safety, which the topics' own pages quote.
Beside them are the harness, and the cases that they share with the tests.
"""
