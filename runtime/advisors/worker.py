"""The program that runs in an advisor's process: `python -m ... SOCKET_FD PARENT_PID`."""

import json
import pickle
import resource
import socket
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from steadyhand.runtime.advisors.brief import Brief
from steadyhand.runtime.advisors.channel import Kind, Message, Step, frame
from steadyhand.runtime.advisors.child import messages, step_back
from steadyhand.runtime.advisors.memory import Memory
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.policies import call_optional, stream
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.registry import build
from steadyhand.runtime.settings import settings_of
from steadyhand.runtime.spaces import Action, Observation, as_finite


class BadAdviceError(Exception):
    """The advisor returned something that cannot be used."""


class Trajectory:
    """One instance of the advisor, following one run: the real one or a trial."""

    def __init__(self, brief: Brief, plant: Plant, advisor: Any) -> None:
        self._plant = plant
        self.advisor = advisor
        self._plan_shape = (brief.process.every, plant.action.low.size)
        self._last: Observation | None = None
        self._gap = False
        self.outputs = {
            name: tuple(shape) for name, shape in getattr(advisor, "outputs", {}).items()
        }
        self._valued = (
            "q" in brief.needs and "q" not in self.outputs and getattr(advisor, "q", None)
        )
        if self._valued:
            self.outputs["q"] = (4,)
        self._latest: Transition | None = None
        _refuse_unless_it_gives(brief, self.outputs)
        call_optional(advisor, "seed", stream(brief.seed, f"advisor {brief.name}"))
        if brief.on_wall_clock:  # a trial run may need the other half
            call_optional(advisor, "pace", brief.deadline_s / 2)

    def catch_up(self, steps: Sequence[Step]) -> None:
        transitions = []
        for applied, (vector, tick, time) in steps:
            before = self._last
            self._last = Observation(self._plant.observation, np.frombuffer(vector), tick, time)
            if applied is None or before is None:
                self._gap = before is not None
            else:
                transitions.append(
                    Transition(before, np.frombuffer(applied), self._last, self._gap)
                )
                self._gap = False
        for transition in transitions:
            call_optional(self.advisor, "observe", transition)
        self._latest = transitions[-1] if transitions and not self._gap else None

    def advise(self) -> tuple[bytes, bytes]:
        """Return the plan, one row for each coming tick, and the other arrays."""
        answer = self.advisor.propose(self._last)
        named = type(answer) is not np.ndarray and isinstance(answer, Mapping)
        arrays = answer if named else {"action": answer}
        rows, size = self._plan_shape
        try:
            if rows > 1 and np.ndim(arrays["action"]) == 2:
                plan = as_finite(arrays["action"], self._plan_shape).tobytes()
            else:
                plan = as_finite(arrays["action"], (size,)).tobytes() * rows
            if self._valued:
                arrays = {**arrays, "q": self._values(np.frombuffer(plan))}
            extras = b""
            for name, shape in self.outputs.items():
                extras += as_finite(arrays[name], shape).tobytes()
        except KeyError as error:
            raise BadAdviceError(f"it returned no {error}") from None
        except (TypeError, ValueError) as error:
            raise BadAdviceError(str(error)) from None
        return plan, extras

    def _values(self, action: Action) -> list[float]:
        q, latest = self.advisor.q, self._latest
        predicted = q(latest.before, latest.applied) if latest else 0.0
        return [
            q(self._last, action),
            predicted,
            getattr(self.advisor, "discount", 1),
            bool(latest),
        ]


def _refuse_unless_it_gives(brief: Brief, outputs: Mapping[str, object]) -> None:
    for name in brief.needs:
        if name not in outputs:
            how = "a q(observation, action) method" if name == "q" else f'"{name}" in its `outputs`'
            message = f"the combiner needs an advisor with {how}. Choose another, or add that."
            raise InputError(Problem("use", message))
        if brief.process.every > 1:
            raise InputError(Problem("every", f"the combiner needs {name} at every tick. Give 1."))


class Worker:
    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._advisor = brief.advisor.load()
        if not hasattr(self._advisor, "propose"):
            raise InputError(Problem("use", "it has no propose(observation) method. Add one."))
        self._settings = settings_of(self._advisor, brief.section, brief.directory)
        self._trajectories: list[Trajectory] = []
        self._memory: Memory | None = None

    def start(self) -> bytes:
        assert self._brief.plant is not None
        offer, section = self._brief.plant
        plant = offer.load()
        settings = settings_of(plant, section, self._brief.directory)
        self._plant = build(plant, self._brief.context, settings)
        return json.dumps(self._trajectory(0).outputs).encode()

    def handle(self, request: Message) -> Iterator[bytes]:
        """Yield the replies. Saving comes after the answer, which the loop is waiting for."""
        if request.kind == Kind.RESTORE:
            self._memory = Memory(request.body)
            if not self._memory.implant(self._trajectory(0).advisor):
                self._trajectories.clear()
            return
        if request.kind == Kind.ASK:
            yield self._answer(request)
        if self._memory and self._trajectories:
            yield self._memory.news(self._trajectories[0].advisor, now=request.kind == Kind.SAVE)

    def _answer(self, request: Message) -> bytes:
        runs = pickle.loads(request.body)
        try:
            for number, steps in enumerate(runs):
                self._trajectory(number).catch_up(steps)
            plan, extras = self._trajectory(0).advise()
            trial = self._trajectory(1).advise()[0] if len(runs) > 1 else b""
        except BadAdviceError as error:
            return frame(Kind.FAILED, request.tick, str(error).encode())
        except Exception:
            return frame(Kind.FAILED, request.tick, _traceback())
        return frame(Kind.ADVICE, request.tick, plan + extras + trial)

    def _trajectory(self, number: int) -> Trajectory:
        if number == len(self._trajectories):
            advisor = build(self._advisor, self._plant, self._settings)
            self._trajectories.append(Trajectory(self._brief, self._plant, advisor))
            if self._memory:
                self._memory.implant(advisor)
        return self._trajectories[number]


def _traceback() -> bytes:
    return f"it raised an exception:\n{traceback.format_exc().rstrip()}".encode(errors="replace")


def serve(channel: socket.socket) -> None:
    requests = messages(channel)
    brief: Brief = pickle.loads(next(requests).body)
    memory_bytes = brief.process.memory_mb * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    try:
        worker = Worker(brief)
        channel.sendall(frame(Kind.CHECKED))
        if brief.plant is not None:
            channel.sendall(frame(Kind.READY, body=worker.start()))
    except InputError as error:
        problems = json.dumps([astuple(problem) for problem in error.problems])
        channel.sendall(frame(Kind.REFUSED, body=problems.encode()))
    except Exception:
        channel.sendall(frame(Kind.FAILED, body=_traceback()))
    for request in requests:
        for reply in filter(None, worker.handle(request)):
            channel.sendall(reply)


if __name__ == "__main__":
    serve(step_back())
