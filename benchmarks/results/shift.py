"""A policy trained on 2019, run through 2020 and 2021.

    python -m benchmarks.results.shift [METHOD]

It needs the public data at `STEADYHAND_DATA`. Caltech's garage is on its 30 kVA transformer.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import steadyhand
from benchmarks.garage_cases import CASES
from steadyhand.plugins.studies.train import train

CASE = CASES["C30"]
STARTS = ("2019-08-03", "2020-02-03", "2020-04-06", "2021-07-03")
"""Before the shift, twice; with the campus closed; and as it reopened."""


def main(method="imitation"):
    unseen = [f"{day}/28d,simulator.sessions={CASE.sessions(int(day[:4]))}" for day in STARTS]
    with TemporaryDirectory() as scratch:
        trained = train(
            steadyhand.load(CASE.path),
            Path(scratch, "policy.onnx"),
            method=method,
            train_on=["2019-05-01/61d"],
            test_on=unseen,
            seeds=1,  # real records and ideal cars leave nothing to chance
        )
    print(trained.report, *trained.report.remarks(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
