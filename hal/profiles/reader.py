"""Reads a profile's points in as few requests as the device allows."""

import asyncio
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Link, Table
from steadyhand.hal.modbus.poller import SOON_S
from steadyhand.hal.profiles.model import Point, Profile

_RETRY_REFUSED_S = 60.0


@dataclass(slots=True)
class Block:
    """The points that one request reads."""

    table: Table
    start: int
    end: int
    points: dict[str, Point]
    due_at: float = -math.inf

    @property
    def every_s(self) -> float:
        return min(point.every for point in self.points.values())


def plan(points: dict[str, Point], most_words: int, most_gap: int) -> list[Block]:
    """Merge neighbours. A gap of -1 merges only points that share a register."""
    blocks: list[Block] = []
    for name, point in sorted(points.items(), key=lambda item: (item[1].table, item[1].address)):
        last = blocks[-1] if blocks else None
        near = last and last.table == point.table and point.address - last.end <= most_gap
        if last and near and point.end - last.start <= most_words:
            last.points[name], last.end = point, max(last.end, point.end)
        else:
            blocks.append(Block(point.table, point.address, point.end, {name: point}))
    return blocks


class Reader:
    def __init__(self, link: Link, profile: Profile, names: Iterable[str]) -> None:
        self._link = link
        self._profile = profile
        self._points = {name: profile.points[name] for name in names}
        self.values = dict.fromkeys(self._points, math.nan)
        self.words: dict[str, Sequence[int]] = {}
        self.asked_at = dict.fromkeys(self._points, -math.inf)
        self.restart()
        self.requests = sum(not block.every_s for block in self._blocks)

    def restart(self) -> None:
        """Read everything afresh: a device that comes back may have been set up anew."""
        pacing = self._profile.pacing
        self._blocks = plan(self._points, pacing.most_words, pacing.most_gap)
        self._queue: list[Block] = []

    def refresh(self, name: str) -> None:
        """Have the next poll read a point, however slow it is."""
        for block in self._blocks:
            if name in block.points:
                block.due_at = -math.inf

    async def step(self) -> bool:
        """Make one request, and return whether that ends a poll."""
        now = asyncio.get_running_loop().time()
        if not self._queue:
            self._queue = [block for block in self._blocks if block.due_at <= now + SOON_S]
        block = self._queue.pop(0)
        try:
            words = await self._link.read(block.table, block.start, block.end - block.start)
        except RefusedError as refusal:
            if not (refusal.lasting and self._work_around(block, now)):
                raise
        else:
            order = self._profile.word_order
            for name, point in block.points.items():
                offset = point.address - block.start
                own = self.words[name] = words[offset : offset + point.size]
                self.values[name] = point.decode(own, order)
                self.asked_at[name] = now
            block.due_at = now + block.every_s
        return not self._queue

    def _work_around(self, block: Block, now: float) -> bool:
        """Split a refused read at its gaps, then into points. Do without what is optional."""
        for most_gap in (0, -1):
            if len(pieces := plan(block.points, block.end - block.start, most_gap)) > 1:
                index = self._blocks.index(block)
                self._blocks[index : index + 1] = self._queue[:0] = pieces
                return True
        self.values.update(dict.fromkeys(block.points, math.nan))
        block.due_at = now + _RETRY_REFUSED_S
        return not any(point.required for point in block.points.values())
