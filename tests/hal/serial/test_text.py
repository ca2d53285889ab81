import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from benchmarks.lungs import FullOpen, by_name, rig
from steadyhand.hal.serial.pattern import Lines, Pattern
from steadyhand.runtime.faults import Fault

RIG = {
    "driver": "text",
    "port": "rig.tty",
    "report": "P={pressure_cmh2o:.3f} T={_}",
    "command": "SET {inlet:d} {outlet:d}",
    "scale": {"pressure_cmh2o": 10.197, "inlet": 1 / 255},
}
SLOW = {"plant.validity": "30ms", "plant.link_delay": "5ms"}


@pytest.mark.parametrize(
    "line", ["P=1.5, F=-20", "p = 1.50 ,f=-2e1 ", "P=+1.5,\tF=-20.", "  P=.15E1,F=-020"]
)
def test_a_line_is_read_however_it_is_spaced_or_spelt(line):
    assert Pattern("P={p}, F={f}", {"p": 2}).read(line) == [3, -20]


@pytest.mark.parametrize("line", ["", "booting", "P=1.5", "P=1.5, F=", "P=1,5, F=2", "P=1, F=2 x"])
def test_any_other_line_is_no_reading(line):
    assert Pattern("P={p}, F={f}", {}).read(line) is None


def test_two_values_need_something_between_them():
    assert Pattern("{p} {f}", {}).read("12\t34") == [12, 34]
    assert Pattern("{p} {f}", {}).read("12.5.3") is None
    assert Pattern("{p} {f}", {}).read("12") is None


@pytest.mark.parametrize("word", ["nan", "inf", "ovf", "1e999"])
def test_a_missing_value_is_never_a_number(word):
    assert math.isnan(Pattern("{p}", {}).read(word)[0])


def test_a_command_is_scaled_and_keeps_its_braces():
    assert (
        Pattern('{{"a":{a:d},"b":{b:.2f}}}', {"a": 1 / 255}).write([0.2, 1]) == '{"a":51,"b":1.00}'
    )


@given(st.binary(max_size=200))
def test_the_line_after_garbage_is_found_and_half_a_line_waits(garbage):
    lines = Lines(mid_line=False)
    lines.feed(garbage + b"\r\n12")
    assert lines.feed(b"3.5\r\n4") == ["123.5"]


@pytest.mark.parametrize(("length", "kept"), [(4096, True), (4097, False)])
def test_an_endless_line_is_dropped(length, kept):
    lines = Lines(mid_line=False)
    lines.feed(b"x" * length)
    assert lines.feed(b"\r\xff\n") == ["x" * length] * kept + ["\N{REPLACEMENT CHARACTER}"]


def test_the_end_of_a_line_whose_start_was_missed_is_dropped():
    assert Lines(mid_line=True).feed(b"3.5\n124.0\n") == ["124.0"]


@pytest.mark.parametrize("poll", ["", "GET"])
def test_a_text_rig_is_driven_and_guarded(poll):
    overrides = {"devices.rig": RIG | {"poll": poll}, **SLOW, "plant.link_delay": "15ms"}
    site = rig(50, 10, 30, overrides, advisors=[by_name(FullOpen)], combiner="limits-only")
    assert 27 < site.simulate("4.5s", wire=True)["plant"]["peak_cmh2o"] <= 40


def test_a_silent_text_rig_latches():
    with rig(overrides={"devices.rig": RIG, **SLOW}, advisors=[]).open(wire=True) as session:
        assert [session.step() for _ in range(20)][-1].applied[0] > 0
        session.equipment.inject(Fault(kind="silence", device="rig"))
        assert "sensor" in [session.step() for _ in range(12)][-1].alarms


def test_it_serves_a_linear_plant(template):
    lines = {"report": "{state.x0:.6f},{state.x1:.6f}", "command": "u={u0:.6f}"}
    box = {"driver": "text", "port": "tty", "baud": 1_000_000, **lines}
    site = steadyhand.load(template("linear"), {"devices.box": box})
    direct = site.simulate("200ms")["cost"]
    assert site.simulate("200ms", wire=True)["cost"] == pytest.approx(direct, rel=1e-4)


@pytest.mark.parametrize(
    ("device", "message"),
    [
        ({"report": "P={pressure}"}, "rig.report: the plant has no 'pressure'"),
        ({"report": "P={pressure_cmh2o"}, "rig.report: found"),
        ({"command": "{inlet!r} {outlet}"}, "write each value as"),
        ({"scale": {"inlet": 0.1}}, "rounding inlet so could pass the guard"),
        ({"scale": {"inlt": 1}}, "Did you mean inlet"),
        ({"baud": 9600}, "Raise baud"),
    ],
)
def test_mistakes_are_named(device, message):
    with pytest.raises(steadyhand.InputError, match=message):
        rig(overrides={"devices.rig": RIG | device}, advisors=[])
