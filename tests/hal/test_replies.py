"""Which replies a link believes, and what a reader asks for, on a bus that follows a script."""

import asyncio
import math
from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest

from steadyhand.hal.modbus.errors import LinkError, RefusedError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.profiles.model import Profile
from steadyhand.hal.profiles.reader import Reader

UNIT, PAUSE_S = 7, 0.25


class Bus:
    """Gives the scripted replies, and then ones in which each register holds its own address."""

    def __init__(self, *script, rtu=False):
        self.script, self.client = list(script), Mock()
        self.address, self.turn = SimpleNamespace(rtu=rtu), asyncio.Lock()
        self.echoed, self.distrust, self.absent = False, Mock(), set()
        self.link = Link(self, UNIT, PAUSE_S)

    async def exchange(self, request, pause_s):
        request(self.client)
        _, (address, *_), how = self.client.mock_calls[-1]
        assert (pause_s, how["device_id"], self.turn.locked()) == (PAUSE_S, UNIT, True)
        if not self.script:
            asked = range(address, address + how["count"])
            return refusal(2) if self.absent.intersection(asked) else answer(registers=[*asked])
        if isinstance(reply := self.script.pop(0), Exception):
            raise reply
        return reply

    def reads(self):
        """Return each address and count since the last call."""
        calls, self.client = self.client.mock_calls, Mock()
        return [(args[0], how["count"]) for _, args, how in calls if "count" in how]


def refusal(code):
    return SimpleNamespace(isError=lambda: True, exception_code=code)


def answer(address=5, registers=(), **members):
    return SimpleNamespace(isError=lambda: False, address=address, registers=registers, **members)


def finish(coroutine):
    """Nothing here waits, so no event loop is needed."""
    with pytest.raises(StopIteration) as done:
        coroutine.send(None)
    return done.value.value


def test_coils_come_in_whole_bytes_and_are_cut_to_size():
    bus = Bus(answer(bits=[True, False] * 4))
    assert finish(bus.link.read("coil", 5, 3)) == [True, False, True]
    assert bus.client.mock_calls == [call.read_coils(5, count=3, device_id=UNIT)]


@pytest.mark.parametrize(
    ("reply", "echoed", "complaint"),
    [
        (answer(registers=[1]), False, "it sent 1 registers where 2 were asked for"),
        (answer(registers=[1, 2, 3]), False, "it sent 3 registers where 2"),
        (answer(registers=[1, 2]), True, "add echo=true"),
        (LinkError("silence"), True, "add echo=true"),
        (LinkError("silence"), False, "^silence$"),
    ],
)
def test_a_reply_that_does_not_fit_a_read_is_not_believed(reply, echoed, complaint):
    bus = Bus(reply)
    bus.echoed = echoed
    with pytest.raises(LinkError, match=complaint):
        finish(bus.link.read("holding", 5, 2))
    bus.distrust.assert_called_once()


@pytest.mark.parametrize(
    ("request_", "sent", "right", "wrong"),
    [
        (("coil", 5, [1]), ("write_coil", True), {"bits": [True]}, {"bits": [False]}),
        (("coil", 5, [0]), ("write_coil", False), {"bits": [False]}, {"bits": [True]}),
        (("holding", 5, [9]), ("write_register", 9), {"registers": [9]}, {"registers": [8]}),
        (("holding", 5, [9, 8]), ("write_registers", [9, 8]), {"count": 2}, {"count": 1}),
    ],
)
def test_only_its_own_acknowledgement_confirms_a_write(request_, sent, right, wrong):
    bus = Bus(answer(**right), answer(**wrong), answer(6, **right))
    finish(bus.link.write(*request_))
    assert bus.client.mock_calls == [getattr(call, sent[0])(5, sent[1], device_id=UNIT)]
    for _ in range(2):
        with pytest.raises(LinkError, match="another write than the one to 5"):
            finish(bus.link.write(*request_))


def test_a_refusal_names_the_request_and_leaves_the_bus_trusted():
    bus = Bus(refusal(2), refusal(3))
    with pytest.raises(RefusedError, match="refused a read of 5: it has no such register"):
        finish(bus.link.read("input", 5, 1))
    with pytest.raises(RefusedError, match="refused a write to 6: it takes no such value"):
        finish(bus.link.write("holding", 6, [1], multiple=True))
    assert [name for name, *_ in bus.client.mock_calls] == [
        "read_input_registers",
        "write_registers",
    ]
    bus.distrust.assert_not_called()


def after_a_loss(counts, rtu=True):
    bus = Bus(rtu=rtu)
    for count in counts:
        finish(bus.link.read("holding", 10 * count, count))
    bus.script = [LinkError("silence")]
    with pytest.raises(LinkError):
        finish(bus.link.write("holding", 5, [9]))
    bus.reads()
    return bus


@pytest.mark.parametrize(
    ("counts", "rtu", "fence"),
    [
        ([2, 6], True, [(60, 4)]),
        ([2], True, [(20, 1)]),
        ([1], True, [(10, 2)]),
        ([2], False, []),
        ([], True, []),
    ],
)
def test_after_a_loss_on_rtu_one_read_of_an_unused_size_flushes_late_replies(counts, rtu, fence):
    bus = after_a_loss(counts, rtu)
    for _ in range(2):
        finish(bus.link.read("holding", 0, 9))
    assert bus.reads() == [*fence, (0, 9), (0, 9)]


def test_nothing_is_written_until_a_fence_is_answered_and_each_has_another_size():
    bus = after_a_loss([8])
    bus.script = [LinkError("silence"), refusal(6), refusal(2), answer(registers=[9])]
    for failure in (LinkError, RefusedError):
        with pytest.raises(failure):
            finish(bus.link.write("holding", 5, [9]))
    finish(bus.link.write("holding", 5, [9]))
    assert bus.reads() == [(80, 4), (80, 6), (80, 2)]


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(s=100.0, time=lambda: now.s)
    monkeypatch.setattr(asyncio, "get_running_loop", lambda: now)
    return now


def reading(addresses, bus, pacing=None, order="high-first", **more):
    """Return a reader of points a, b and so on, of which a is required."""
    points = {
        name: {"address": at} | more.get(name, {})
        for name, at in zip("abcde", addresses, strict=False)
    }
    points["a"]["required"] = True
    profile = Profile(title="", points=points, pacing=pacing or {}, word_order=order)
    return Reader(bus.link, profile, points)


def poll(reader, bus):
    for _ in range(20):
        if finish(reader.step()):
            return bus.reads()
    pytest.fail("the poll does not end")


@pytest.mark.parametrize(
    ("addresses", "pacing", "more", "reads"),
    [
        ([13, 10, 11], {}, {}, [(10, 2), (13, 1)]),
        ([10, 13, 17], {"most_gap": 2}, {}, [(10, 4), (17, 1)]),
        ([10, 11, 12], {"most_words": 2}, {}, [(10, 2), (12, 1)]),
        ([10, 11, 12], {"most_gap": 1}, {"b": {"table": "input"}}, [(10, 3), (11, 1)]),
        ([10, 11], {}, {"a": {"type": "u64"}}, [(10, 4)]),
    ],
)
def test_neighbours_are_read_together_as_far_as_the_pacing_allows(
    clock, addresses, pacing, more, reads
):
    reader = reading(addresses, bus := Bus(), pacing, **more)
    assert (poll(reader, bus), reader.requests) == (reads, len(reads))
    assert reader.values["b"] == addresses[1]


@pytest.mark.parametrize(("order", "value"), [("high-first", 0xB000C), ("low-first", 0xC000B)])
def test_a_value_is_missing_until_read_and_then_bears_the_time_of_asking(clock, order, value):
    reader = reading([10, 11], bus := Bus(), order=order, b={"type": "u32"})
    assert (math.isnan(reader.values["b"]), reader.asked_at["b"]) == (True, -math.inf)
    poll(reader, bus)
    assert reader.values == {"a": 10, "b": value}
    assert (reader.words["b"], reader.asked_at["b"]) == ([11, 12], 100)


def test_a_slow_point_is_read_when_due_or_refreshed_or_after_a_restart(clock):
    reader = reading([10, 20, 30], bus := Bus(), b={"every": "10s"}, c={"every": "1h"})
    assert (len(poll(reader, bus)), reader.requests) == (3, 1)
    clock.s += 9.9
    assert poll(reader, bus) == [(10, 1)]
    clock.s = 110 - 1e-9
    assert poll(reader, bus) == [(10, 1), (20, 1)]
    reader.refresh("c")
    assert poll(reader, bus) == [(10, 1), (30, 1)]
    reader.restart()
    assert len(poll(reader, bus)) == 3


def test_a_refused_read_is_split_at_its_gaps_then_into_points_and_tried_again_in_a_minute(clock):
    reader = reading([10, 11, 13, 14, 30], bus := Bus(), {"most_gap": 1})
    poll(reader, bus)
    bus.absent = {14}
    assert poll(reader, bus) == [(10, 5), (10, 2), (13, 2), (13, 1), (14, 1), (30, 1)]
    assert (reader.values["c"], math.isnan(reader.values["d"])) == (13, True)
    clock.s += 59
    assert poll(reader, bus) == [(10, 2), (13, 1), (30, 1)]
    clock.s += 1
    assert (14, 1) in poll(reader, bus)


@pytest.mark.parametrize(("addresses", "code"), [([10], 2), ([10, 11], 6)])
def test_a_required_point_or_a_busy_device_is_not_worked_around(clock, addresses, code):
    reader = reading(addresses, bus := Bus(refusal(code)))
    with pytest.raises(RefusedError):
        poll(reader, bus)


def test_points_that_share_a_register_are_never_split(clock):
    reader = reading([10, 11, 11], bus := Bus())
    bus.absent = {11}
    assert poll(reader, bus) == [(10, 2), (10, 1), (11, 1)]
