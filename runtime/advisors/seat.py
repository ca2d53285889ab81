"""One advisor across the lives of its process: asking it, counting its faults, restarting it."""

import json
import logging
import math
import pickle
import time
from collections import deque
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from steadyhand.runtime.advisors.brief import Brief
from steadyhand.runtime.advisors.channel import Kind, Message, Step, frame
from steadyhand.runtime.advisors.plan import Plan, ReplyFormat
from steadyhand.runtime.advisors.process import GoneError, Process
from steadyhand.runtime.clock import NS_PER_S, Tick
from steadyhand.runtime.contracts import Advice, Transition
from steadyhand.runtime.problems import Problem
from steadyhand.runtime.spaces import Observation

log = logging.getLogger(__name__)

FAULTS = ("late", "invalid", "restarts", "absent", "printed_lines")
HUNG_AFTER_S = 5.0
VERDICT_WITHIN_S = 4.0  # control waits no longer for an import; a later refusal is only logged
_KILLS_TO_BENCH = 3  # in simulated time, where each costs HUNG_AFTER_S of waiting
_LONGEST_BACK_OFF = 256  # times the first, which is a second or a tick
_ANSWERS_TO_FORGIVE = 1000
_UNSEEN_STEPS = 256
_LOGGED_LINES = 10
_LOGGED_COMPLAINTS = 5


class State(Enum):
    IMPORTING = auto()
    BUILDING = auto()
    IDLE = auto()
    THINKING = auto()
    DOWN = auto()


class Seat:
    state: State
    _process: Process

    def __init__(self, brief: Brief, action_size: int, spawner: Executor, lockstep: bool) -> None:
        self.name = brief.name
        self.faults = dict.fromkeys(FAULTS, 0)
        self.problems: list[Problem] = []
        """Mistakes in its settings, as its process found them."""
        self.excuse = "it is starting"
        """Why it last gave no advice."""
        self.key = (brief.name, brief.advisor.name)
        self.memory: bytes | None = None
        """What it last saved. None unless it has been told to `remember`."""
        self.has_learnt = False
        self._brief = replace(brief, on_wall_clock=not lockstep)
        self._action_size = action_size
        self._spawner = spawner
        self._lockstep = lockstep
        self._unseen = [deque[Step](maxlen=_UNSEEN_STEPS + brief.process.every) for _ in range(2)]
        self._plan: Plan | None = None
        self._complaints: set[str] = set()
        self._tick = self._deadline_ns = self._back_off = self._answers = self._kills = 0
        self._asked_tick = self._failed_tick = -brief.process.every
        self._restart_tick = 0.0
        self._with_trial = False
        self._launch()

    def await_start(self, patience_s: float) -> None:
        """Wait for its verdict on its settings, and up to `patience_s` more for it to be built."""
        verdict_ns = self._launched_ns + max(patience_s, VERDICT_WITHIN_S) * NS_PER_S
        self._listen(int(min(self._hung_ns, verdict_ns)), State.IMPORTING)
        patience_ns = min(self._hung_ns, time.monotonic_ns() + patience_s * NS_PER_S)
        if self._brief.plant is not None:
            self._listen(int(patience_ns), State.BUILDING)

    def ask(self, tick: Tick, runs: list[tuple[Observation, Transition | None]]) -> None:
        """Tell it of this tick of the real run and of any trial, and ask if it is free."""
        self._tick = tick.index
        for unseen, (now, transition) in zip(self._unseen, runs, strict=False):
            applied = transition.applied.tobytes() if transition else None
            unseen.append((applied, (now.vector.tobytes(), now.tick, now.time)))
        if self.state is State.DOWN and tick.index >= self._restart_tick:
            self.faults["restarts"] += 1
            self._launch()
            if self._lockstep:
                self.await_start(math.inf)
        if self.state is not State.IDLE:
            self._listen(0, State.IMPORTING, State.BUILDING, State.THINKING)
        self._deadline_ns = 0
        if self.state is State.IDLE and tick.index >= self._asked_tick + self._brief.process.every:
            self._request(tick, len(runs))

    def collect(self) -> Advice | None:
        """Return this tick's advice. One that is still on an earlier tick is not waited for."""
        self._listen(self._deadline_ns, State.THINKING)
        advice = self._plan.advice(self.name, self._tick) if self._plan else None
        if advice is None and self._failed_tick != self._tick:
            if self.state is State.THINKING:
                self._fault("late", "it missed its deadline. Raise `deadline` or `every`")
            else:
                self.faults["absent"] += 1
        return advice

    def remember(self, memory: bytes) -> None:
        """Before it is first asked, give it what it had learnt, and have it save from now on."""
        self.memory = memory
        if self.state is not State.DOWN:
            self._process.send(frame(Kind.RESTORE, body=memory))

    def await_memory(self, deadline_ns: int) -> None:
        """At the stop, fetch what it has learnt since it last saved."""
        if self.state in (State.IDLE, State.THINKING):
            self._process.send(frame(Kind.SAVE))
            with suppress(GoneError):
                while message := self._process.receive(deadline_ns):
                    if message.kind == Kind.SAVED:
                        self._take_memory(message)
                        if message.tick:
                            return

    def close(self) -> None:
        if self.state is not State.DOWN:
            self._process.kill()
            self.state = State.DOWN

    def _launch(self) -> None:
        self.state, self._launched_ns = State.IMPORTING, time.monotonic_ns()
        self._hung_ns = time.monotonic_ns() + round(self._brief.process.start_deadline * NS_PER_S)
        self._process = Process(self._spawner, self._note_prints)
        self._process.send(frame(Kind.BRIEF, body=pickle.dumps(self._brief)))
        if self.memory is not None:
            self.remember(self.memory)

    def _request(self, tick: Tick, run_count: int) -> None:
        runs = [list(unseen) for unseen in self._unseen[:run_count]]
        for unseen, steps in zip(self._unseen, runs, strict=False):
            if len(steps) == unseen.maxlen:
                steps[0] = (None, steps[0][1])
            unseen.clear()
        self._process.send(frame(Kind.ASK, tick.index, pickle.dumps(runs)))
        self.state, self._asked_tick, self._with_trial = State.THINKING, tick.index, run_count > 1
        hung_s = HUNG_AFTER_S
        if not self._lockstep:
            hung_s = max(hung_s, 2 * self._brief.process.every * self._brief.context.period_s)
        self._hung_ns = time.monotonic_ns() + round(hung_s * NS_PER_S)
        on_time_ns = tick.woke_ns + round(self._brief.deadline_s * NS_PER_S)
        self._deadline_ns = self._hung_ns if self._lockstep else on_time_ns

    def _listen(self, deadline_ns: int, *while_in: State) -> None:
        try:
            while self.state in while_in and (message := self._process.receive(deadline_ns)):
                self._handle(message)
        except (GoneError, ValueError, TypeError) as error:
            self._take_down(str(error))
        if self.state in while_in and time.monotonic_ns() >= self._hung_ns:
            self._kills += self._lockstep
            self._fault("late", "it hung, and was killed")
            self._take_down("it hung, and was killed")

    def _handle(self, message: Message) -> None:
        starting = self.state is not State.THINKING
        if message.kind == Kind.SAVED and self.memory is not None:
            self._take_memory(message)
        elif message.kind == Kind.CHECKED and self.state is State.IMPORTING:
            self.state = State.BUILDING
        elif message.kind == Kind.READY and self.state is State.BUILDING:
            self._format = ReplyFormat(self._brief.process.every, self._action_size, message.body)
            self.state = State.IDLE
        elif message.kind == Kind.REFUSED and starting:
            self.problems = [Problem(*map(str, fields)) for fields in json.loads(message.body)]
            self._take_down(f"its settings have mistakes: {'; '.join(map(str, self.problems))}")
        elif message.kind == Kind.FAILED and starting:
            self._take_down(message.body.decode(errors="replace"))
        elif starting or message.tick != self._asked_tick:
            raise GoneError("it spoke out of turn")
        else:
            self.state = State.IDLE
            self._take_answer(message)

    def _take_answer(self, message: Message) -> None:
        try:
            if message.kind != Kind.ADVICE:
                raise ValueError(message.body.decode(errors="replace"))
            self._plan = self._format.parse(message.tick, message.body, with_trial=self._with_trial)
        except ValueError as error:
            self._fault("invalid", str(error))
        self._answers += 1

    def _take_memory(self, message: Message) -> None:
        self.has_learnt |= message.body != self.memory
        self.memory = message.body

    def _take_down(self, cause: str) -> None:
        self.close()
        if self.memory and self._back_off and not self._answers:
            self.memory = b""  # it may be what keeps killing it
        self._complain(cause)
        first = math.ceil(1 / self._brief.context.period_s)
        doubled = 0 if self._answers >= _ANSWERS_TO_FORGIVE else 2 * self._back_off
        self._back_off, self._answers = min(max(first, doubled), _LONGEST_BACK_OFF * first), 0
        self._restart_tick = self._tick + self._back_off
        if self._kills >= _KILLS_TO_BENCH:
            self._restart_tick = math.inf
            self._complain(f"it hung {self._kills} times, and is not asked again")

    def _fault(self, kind: str, cause: str) -> None:
        self.faults[kind] += 1
        self._failed_tick = self._tick
        self._complain(cause)

    def _complain(self, cause: str) -> None:
        """Log each kind of fault once; the counts tell how often it came."""
        first, *rest = cause[-4000:].splitlines() or [""]
        self.excuse = f"{first} {rest[-1]}" if rest else first
        kind = f"{first} {rest[-1].partition(':')[0]}" if rest else first
        if kind not in self._complaints and len(self._complaints) < _LOGGED_COMPLAINTS:
            self._complaints.add(kind)
            if any(self._unseen) or not self.problems:  # before any tick, those are bad input
                log.warning("Advisor %s: %s", self.name, cause[-4000:])

    def _note_prints(self, data: bytes) -> None:
        room = _LOGGED_LINES - self.faults["printed_lines"]
        self.faults["printed_lines"] += data.count(b"\n") or len(data) // 1000
        if room > 0:
            for line in filter(None, data.decode(errors="replace").splitlines()[:room]):
                log.warning("Advisor %s printed: %.200r", self.name, line)
