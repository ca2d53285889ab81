"""What the host makes of the framed reports that it is handed, with no port between."""

import struct
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks.lungs import rig
from steadyhand.hal.serial import firmware
from steadyhand.hal.serial.framed import FramedLink, FramedSettings
from steadyhand.runtime.clock import Tick
from tests.loops import site

FINGERPRINT = firmware.fingerprint([0, 1], [0], 90_000)


def report(kind=b"R", fingerprint=FINGERPRINT, clock_us=3_000_000, readings=(12.5,)):
    head = struct.pack("<cHHII", kind, 9, fingerprint, clock_us, 250_000)
    return firmware.encode(head + firmware.pack_floats([0.5, 0, *readings]))


@pytest.fixture(scope="module")
def plant():
    return rig(advisors=[]).plant


@pytest.fixture
def link(plant):
    link = FramedLink("rig", plant, FramedSettings(port="unused", baud=10**6))
    link.port, link.lockstep = Mock(), True
    return link


def read(link, tick, data=b""):
    """Return the pressure, when it was sampled, and when which command was taken."""
    link.port.read.return_value, readings = data, link.plant.readings.missing()
    link.read(Tick(tick, 0, 0, 0), readings)
    return None if np.isnan(readings).all() else readings.tolist()


def answers(link):
    """Return the number of the report that a command would answer now, if one may be sent."""
    link.write(np.zeros(2))
    (sent,) = firmware.Parser().feed(link.port.write.call_args.args[0])
    return struct.unpack_from("<BIH", sent)[2] if sent[0] == firmware.COMMAND else None


def test_a_report_stands_for_its_own_tick_and_is_answered_once(link, caplog):
    expected = [12.5, 3, 2.75, 0.5, 0]
    assert (read(link, 0, report(b"X") + report()), answers(link)) == (expected, 9)
    assert (read(link, 0), answers(link)) == (expected, None)
    assert (read(link, 1), answers(link)) == (None, None)
    assert not caplog.messages


def test_a_plant_that_does_not_count_on_timing_gets_its_readings_alone():
    link = FramedLink(
        "rig", site(overrides={"site.period": "45ms"}).plant, FramedSettings(port="unused")
    )
    link.port = Mock()
    assert read(link, 0, report(fingerprint=firmware.fingerprint([0], [], 100_000))) == [0, 12.5]


def test_the_devices_clock_is_followed_through_its_wrap(link):
    read(link, 0, report(clock_us=2**32 - 1))
    assert read(link, 1, report(clock_us=5))[1] == (2**32 + 5) / 1e6


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (report(fingerprint=1), "Give it safe=[0, 1], lapsing=[0], timeout_us=90000."),
        (report(readings=(1, 2)), "its reports do not hold 2 outputs and 1 readings"),
        (report().replace(b"R", b"r"), "damaged frames are being dropped"),
    ],
    ids=["fingerprint", "size", "damage"],
)
def test_a_wrong_report_is_logged_once_and_never_believed_or_answered(
    link, caplog, data, complaint
):
    for tick in range(2):
        assert (read(link, tick, data), answers(link)) == (None, None)
    (message,) = caplog.messages
    assert (message.startswith("rig: "), complaint in message) == (True, True)
