"""The `[realtime]` section: what the loop's thread asks of Linux, so as to wake on time.

It is applied after the advisors, sinks and drivers have started, and only to the loop's own thread.
Their threads, which also start any later process, keep the ordinary priority and every CPU.
"""

import ctypes
import logging
import os
import resource
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from steadyhand.runtime.clock import NS_PER_S
from steadyhand.runtime.garbage import Collector
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Duration, Section, format_duration

log = logging.getLogger(__name__)

FAST_PERIOD_S = 0.02
_SPIN_S = 150e-6
_MOST_SPIN_SHARE = 0.25
_SWITCH_S = 1e-4  # Python's 5 ms would let any other thread hold up a wake-up for as long
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4

Cpu = Annotated[int, Field(strict=True, ge=0, lt=4096)]
Cpus = Annotated[list[Cpu], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


class RealtimeSettings(Section):
    priority: int | None = Field(
        None,
        ge=1,
        le=99,
        strict=True,
        description="Run the loop under SCHED_FIFO at this priority.",
    )
    cpus: Cpus = Field([], description="Pin the loop to this CPU, or these. Default: any.")
    lock_memory: bool = Field(False, description="Keep the loop's memory from being paged out.")
    spin: Duration | None = Field(
        None,
        description="Wake this early and spin, at most a quarter of the period. Default: 150 us "
        "for periods up to 20 ms, and otherwise none.",
    )

    def refuse_long_spin(self, period_s: float) -> None:
        if self.spin and self.spin > (most_s := _MOST_SPIN_SHARE * period_s):
            message = f"is over a quarter of the period. Give {format_duration(most_s)} or less."
            raise InputError(Problem("spin", message))

    def refuse_absent_cpus(self) -> None:
        """Only `check` asks: a site may be simulated on another machine than its own."""
        count = os.cpu_count() or 1  # not the affinity, which leaves isolated CPUs out
        if absent := [cpu for cpu in self.cpus if cpu >= count]:
            message = f"this machine has no CPU {absent[0]}. Choose from 0 to {count - 1}."
            raise InputError(Problem("cpus", message))

    def spin_ns(self, period_s: float) -> int:
        spin_s = _SPIN_S * (period_s <= FAST_PERIOD_S) if self.spin is None else self.spin
        return round(min(spin_s, _MOST_SPIN_SHARE * period_s) * NS_PER_S)


class Realtime:
    """Enter it on the thread that will run the loop. Leaving puts everything back."""

    def __init__(self, settings: RealtimeSettings, period_s: float) -> None:
        self.spin_ns = settings.spin_ns(period_s)
        self.granted: dict[str, Any] = {"priority": None, "cpus": None, "lock_memory": False}
        self._settings = settings
        self._fast = period_s <= FAST_PERIOD_S
        self._collector: Collector | None = None
        self._undo = ExitStack()

    def __enter__(self) -> "Realtime":
        self._collector = self._undo.enter_context(closing(Collector()))
        if self._fast:
            self._undo.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(_SWITCH_S)
        self._ask("lock_memory", self._lock, "Set LimitMEMLOCK=infinity, or grant CAP_IPC_LOCK")
        self._ask("cpus", self._pin, f"Choose from {sorted(os.sched_getaffinity(0))}")
        self._ask("priority", self._raise, "Set LimitRTPRIO or `ulimit -r`, or grant CAP_SYS_NICE")
        return self

    def __exit__(self, *_: object) -> None:
        self._collector = None
        self._undo.close()

    def idle(self, slack_ns: int) -> None:
        """Use time for which the loop has no need."""
        if self._collector:
            self._collector.use(slack_ns)

    def _ask(self, key: str, request: Callable[[], object], remedy: str) -> None:
        if not getattr(self._settings, key):
            return
        try:
            self.granted[key] = request()
        except OSError as error:
            message = "realtime.%s: the system refused (%s), so the loop runs without it. %s."
            log.warning(message, key, error.strerror, remedy)

    def _lock(self) -> bool:
        libc = ctypes.CDLL(None, use_errno=True)
        # Under a finite limit, locking what is yet to come would make some later allocation fail.
        limit, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
        boundless = limit == resource.RLIM_INFINITY or os.geteuid() == 0
        if libc.mlockall(_MCL_CURRENT | _MCL_ONFAULT | _MCL_FUTURE * boundless):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        self._undo.callback(libc.munlockall)
        return True

    def _pin(self) -> list[int]:
        before = os.sched_getaffinity(0)
        os.sched_setaffinity(0, self._settings.cpus)
        self._undo.callback(os.sched_setaffinity, 0, before)
        return sorted(os.sched_getaffinity(0))

    def _raise(self) -> int:
        priority = self._settings.priority or 0
        policy, before = os.sched_getscheduler(0), os.sched_getparam(0)
        os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(priority))
        # Only a privileged thread may clear this flag again.
        self._undo.callback(os.sched_setscheduler, 0, policy | os.SCHED_RESET_ON_FORK, before)
        return priority
