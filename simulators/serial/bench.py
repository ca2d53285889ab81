"""Emulated boards on one simulator, each at the end of a serial line that can fail."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from steadyhand.hal.serial.driver import US_PER_S, Link
from steadyhand.hal.serial.firmware import LONG_AGO_US
from steadyhand.runtime.contracts import Plant, Simulator
from steadyhand.runtime.faults import Fault
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.simulators.serial.boards import Board, boot

_ACTED_OUT = ("silence", "corrupt-frame", "reboot", "frozen", "sentinel")
_BYTES_PER_ERROR = 8


class Bench:
    """Its time moves only in `run_until`, which stops at every moment that a board acts."""

    def __init__(
        self, plant: Plant, simulator: Simulator, lines: Sequence[tuple[Link[Any], int]]
    ) -> None:
        self.now_us = 0
        self.simulator = simulator
        self.action = np.array(plant.safe(None))
        self.stations = {link.name: Station(self, link, descriptor) for link, descriptor in lines}

    def due_us(self) -> int:
        return min(station.due_us() for station in self.stations.values())

    def run_until(self, time_us: int) -> None:
        """Let time pass, and then take what has come down the lines."""
        while self.now_us < time_us:
            elapsed_us = min(self.due_us(), time_us - self.now_us)
            self.now_us += elapsed_us
            self.simulator.advance(self.now_us / US_PER_S)
            for station in self.stations.values():
                station.step(elapsed_us, b"")
        for station in self.stations.values():
            station.step(0, station.receive())

    def inject(self, fault: Fault) -> None:
        if fault.kind not in _ACTED_OUT:
            hint = suggest("", _ACTED_OUT)
            raise InputError(
                Problem("kind", f"a serial device cannot act out {fault.kind}. {hint}")
            )
        if fault.device not in self.stations:
            hint = suggest(str(fault.device), self.stations)
            raise InputError(Problem("device", f"no device is named {fault.device!r}. {hint}"))
        begins_us = max(self.now_us, round(fault.at * US_PER_S))
        ends_us = begins_us + fault.lasting_s * US_PER_S
        self.stations[fault.device].faults.append((fault.kind, begins_us, ends_us))

    def heal(self, device: str | None) -> None:
        for name, station in self.stations.items():
            if device in (None, name):
                station.faults = [fault for fault in station.faults if fault[1] > self.now_us]


class Station:
    """One board and its line."""

    def __init__(self, bench: Bench, link: Link[Any], descriptor: int) -> None:
        self.descriptor = descriptor
        self.faults: list[tuple[str, int, float]] = []
        """Each kind, with when it begins and ends."""
        self._bench = bench
        self._link = link
        self._noise = np.random.default_rng(0)
        self._sensed: list[float] = []
        self._board: Board | None = boot(link, self._sense, self._command)

    def due_us(self) -> int:
        now_us = self._bench.now_us
        edges = [edge - now_us for _, *span in self.faults for edge in span if edge > now_us]
        return math.ceil(min([self._board.due_us() if self._board else LONG_AGO_US, *edges]))

    def receive(self) -> bytes:
        data = b""
        with suppress(OSError):
            while more := os.read(self.descriptor, 4096):
                data += more
        return self._carried(data)

    def step(self, elapsed_us: int, received: bytes) -> None:
        if self._has("reboot"):
            if self._board:
                self._command(self._link.safe_outputs())
            self._board = None
            return
        self._board = self._board or boot(self._link, self._sense, self._command)
        if sent := self._carried(self._board.step(elapsed_us, received)):
            with suppress(OSError):  # as on a real line, what nobody takes is lost
                os.write(self.descriptor, sent)

    def _has(self, kind: str) -> bool:
        now_us = self._bench.now_us
        return any(each == kind and begins <= now_us < ends for each, begins, ends in self.faults)

    def _carried(self, data: bytes) -> bytes:
        if not data or self._has("silence"):
            return b""
        if not self._has("corrupt-frame"):
            return data
        garbled = np.frombuffer(data, np.uint8).copy()
        hit = garbled[self._noise.integers(min(len(data), _BYTES_PER_ERROR)) :: _BYTES_PER_ERROR]
        hit ^= self._noise.integers(1, 256, hit.size, np.uint8)
        return garbled.tobytes()

    def _sense(self) -> list[float]:
        if not (self._sensed and self._has("frozen")):
            self._sensed = self._bench.simulator.read()[self._link.sensors].tolist()
        return [math.nan] * len(self._sensed) if self._has("sentinel") else self._sensed

    def _command(self, values: Sequence[float]) -> None:
        if values:
            self._bench.action[self._link.outputs] = values
            self._bench.simulator.write(self._bench.action.copy())
