"""Who is told what in one tick, with a stand-in for every part that the cycle calls."""

import logging
from unittest.mock import Mock, call
from unittest.mock import sentinel as the

import pytest

from steadyhand.runtime import cycle
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Decision, Limited, Transition
from steadyhand.runtime.cycle import Cycle, Record

TICK = Tick(7, 7.0, 1e9, woke_ns=100)
ADVICE = [the.advice]


@pytest.fixture
def parts(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(cycle, "time", Mock(monotonic_ns=lambda: 130))
    parts = Mock()
    parts.equipment.read.return_value = the.raw
    parts.equipment.write.return_value = the.sent
    parts.desk.configure_mock(hold=None, taken=the.orders)
    parts.desk.fill_in.return_value = the.readings
    parts.plant.estimate.return_value = the.seen
    parts.plant.safe = lambda seen: ("safe", seen)
    parts.plant.alarms = {the.seen: {"door": "is open."}}.get
    parts.plant.bars_advice = {the.seen: None}.__getitem__
    parts.plant.project.side_effect = lambda seen, action: Limited(("projected", action))
    parts.controller.fault = None
    parts.controller.propose.return_value = the.trusted
    parts.advisors.collect.return_value = ADVICE
    parts.advisors.silence = lambda: "no advice came"
    parts.combiner.trials = lambda: the.trials
    parts.combiner.combine.side_effect = lambda seen, _, advice: Decision(the.pick, bool(advice))
    return parts


def assembled(parts, **how):
    names = ("plant", "equipment", "controller", "advisors", "combiner", "desk")
    return Cycle(*(getattr(parts, name) for name in names), **how)


def test_a_tick_reads_proposes_combines_projects_and_writes_in_that_order(parts):
    record = assembled(parts).run(TICK)
    assert parts.mock_calls == [
        call.equipment.read(TICK),
        call.desk.fill_in(the.raw),
        call.plant.estimate(None, the.readings, ("safe", None)),
        call.combiner.settle(the.seen, None),
        call.advisors.ask(TICK, the.seen, None, the.trials),
        call.controller.propose(the.seen),
        call.advisors.collect(),
        call.combiner.combine(the.seen, the.trusted, ADVICE),
        call.plant.project(the.seen, the.pick),
        call.equipment.write(the.seen, ("projected", the.pick)),
    ]
    assert record == Record(
        *(TICK, the.readings, the.orders, None, ("safe", None), the.seen, the.trusted, ADVICE),
        *(("projected", the.pick), the.sent, "advised", None, {"door": "is open."}, 30),
    )


def test_everyone_learns_from_what_was_sent(parts, caplog):
    loop = assembled(parts)
    loop.run(TICK)
    parts.plant.estimate.return_value, parts.plant.alarms = the.next, lambda seen: {}
    parts.plant.bars_advice = lambda seen: None
    later = Tick(10, 10.0, 1e9, 0)
    sensed = loop.sense(later)
    assert loop.run(later, sensed).standing is the.sent
    step = Transition(the.seen, the.sent, the.next, gap=False)
    parts.plant.estimate.assert_called_with(the.seen, the.readings, the.sent)
    parts.controller.observe.assert_called_once_with(step)
    parts.combiner.settle.assert_called_with(the.next, step)
    parts.advisors.ask.assert_called_with(later, the.next, step, the.trials)
    assert "door: cleared after 3 ticks." in caplog.messages


@pytest.mark.parametrize(
    ("hold", "fault", "reason"),
    [
        ("safe", None, "an operator holds it there"),
        (None, "it broke", "it broke"),
        ("trusted", "it broke", "it broke"),
    ],
)
def test_safe_mode_projects_the_safe_action_and_stops_the_books(parts, hold, fault, reason):
    parts.desk.hold, parts.controller.fault = hold, fault
    record = assembled(parts).run(TICK)
    assert (record.mode, record.reason, record.hold) == ("safe", reason, hold)
    assert record.action == ("projected", ("safe", the.seen))
    assert parts.combiner.mock_calls[1:] == [call.interrupt(0.0)]


@pytest.mark.parametrize(
    ("hold", "bar", "reason"),
    [("trusted", None, "an operator holds it there"), (None, "no prices", "no prices")],
)
def test_advice_that_is_set_aside_never_reaches_the_combiner(parts, hold, bar, reason):
    parts.desk.hold, parts.plant.bars_advice = hold, {the.seen: bar}.get
    record = assembled(parts).run(TICK)
    assert (record.mode, record.reason) == ("trusted", reason)
    assert record.action == ("projected", the.pick)
    assert parts.combiner.mock_calls[1:] == [call.combine(the.seen, the.trusted, ())]


@pytest.mark.parametrize(
    ("advice", "decided", "mode", "reason"),
    [
        (ADVICE, "spent", "advised", "spent"),
        (ADVICE, None, "advised", "a limit"),
        ([], None, "trusted", "no advice came"),
    ],
)
def test_the_reason_is_the_first_that_applies(parts, advice, decided, mode, reason):
    parts.advisors.collect.return_value = advice
    parts.combiner.combine.side_effect = [Decision(the.pick, bool(advice), decided)]
    parts.plant.project.side_effect = [Limited(the.action, "a limit")]
    record = assembled(parts).run(TICK)
    assert (record.mode, record.reason) == (mode, reason)


def test_each_change_of_mode_is_one_event_and_a_warning_if_safe_mode_begins_or_ends(parts, caplog):
    loop = assembled(parts)
    for parts.desk.hold in (None, None, "trusted", "safe", "safe", None):
        loop.run(TICK)
    assert [(r.levelname, r.message) for r in caplog.records if r.name == cycle.__name__] == [
        ("INFO", "Mode advised: advice is usable."),
        ("INFO", "Mode trusted: an operator holds it there."),
        ("WARNING", "Mode safe: an operator holds it there."),
        ("WARNING", "Mode advised: advice is usable."),
    ]


def test_observing_books_nothing(parts, caplog):
    assert assembled(parts, observing=True).run(TICK).mode == "observe"
    parts.combiner.interrupt.assert_called_once_with(0.0)
    assert "Mode observe (it would be advised): advice is usable." in caplog.messages


def test_a_restart_goes_on_from_the_safe_action_across_one_gap(parts):
    loop = assembled(parts)
    loop.run(TICK)
    parts.plant.restarted = {the.seen: the.rest}.get
    loop.restart(12.0)
    assert parts.combiner.mock_calls[-2:] == [call.forgive(), call.interrupt(12.0)]
    assert loop.sense(TICK)[2] == Transition(the.rest, ("safe", the.rest), the.seen, gap=True)
    assert loop.sense(TICK)[2].gap is False
