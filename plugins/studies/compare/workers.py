"""Spreads runs over local cores or a Dask cluster.

Each run is in a process apart, so that even a crash of the interpreter fails that run alone.
"""

import os
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from importlib import import_module
from queue import SimpleQueue

from steadyhand.plugins.studies.compare.runs import Job, Result
from steadyhand.runtime.advisors.channel import Kind, frame
from steadyhand.runtime.advisors.process import GoneError, Process
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError, Problem

_PROGRAM = "steadyhand.plugins.studies.compare.worker"
_GLANCE_NS = 100_000_000  # how long an interruption can go unnoticed
_CONNECT_S = 10


class Cores:
    """Local processes, which start when first needed and last until `close`."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or len(os.sched_getaffinity(0))
        self._spawner = ThreadPoolExecutor(1, "study-spawner")
        self._waiters = ThreadPoolExecutor(self.count, "study")
        self._idle: SimpleQueue[Process | None] = SimpleQueue()
        for _ in range(self.count):
            self._idle.put(None)
        self._closed = False

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result]]:
        """Yield each job's index and result, as they finish."""
        futures = {self._waiters.submit(self._run, job): index for index, job in enumerate(jobs)}
        return ((futures[future], future.result()) for future in as_completed(futures))

    def close(self) -> None:
        self._closed = True
        self._waiters.shutdown(cancel_futures=True)
        while not self._idle.empty():
            if process := self._idle.get():
                process.kill()
        self._spawner.shutdown()

    def _run(self, job: Job) -> Result:
        process: Process | None = self._idle.get() or Process(self._spawner, _ignore, _PROGRAM)
        assert process is not None
        try:
            process.send(frame(Kind.ASK, body=pickle.dumps(job)))
            while not self._closed:
                if reply := process.receive(time.monotonic_ns() + _GLANCE_NS):
                    return Result.from_json(reply.body)
            return Result(failure="it was interrupted.")
        except GoneError:
            process.kill()
            process = None
            return Result(failure="its process died. Run it with `sim` to see why.")
        finally:
            self._idle.put(process)


class Cluster:
    """Its workers need Steadyhand, and must see the site's files at the same paths."""

    def __init__(self, address: str) -> None:
        require("cluster", "distributed")
        self._dask = import_module("distributed")

        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError):
            message = f"no scheduler answers at {address}. Give the address that it printed."
            raise InputError(Problem("--cluster", message)) from None

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result]]:
        # Pickled here, since Dask would take apart and rebuild whatever it can see into.
        futures = self._client.map(_run_apart, [pickle.dumps(job) for job in jobs], pure=False)
        indexes = {future.key: index for index, future in enumerate(futures)}
        for future in self._dask.as_completed(futures, loop=self._client.loop):
            try:
                yield indexes[future.key], Result.from_json(future.result())
            except Exception as error:
                yield indexes[future.key], Result(failure=f"the cluster lost it: {error!r}")

    def close(self) -> None:
        self._client.close()


def _run_apart(job: bytes) -> str:
    with closing(Cores(1)) as core:
        return next(core.run([pickle.loads(job)]))[1].to_json()


def _ignore(printed: bytes) -> None:
    """A controller's prints, from many runs at once, would only bury the table."""
