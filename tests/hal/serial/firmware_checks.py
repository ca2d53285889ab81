"""Checks of the device's side that run under CPython and under MicroPython alike."""

import random
import struct

import firmware

SAFE = [0, 1]


class Rig:
    def __init__(self):
        self.valves = None
        self.parser = firmware.Parser()
        outputs = firmware.Outputs(self.set_valves, SAFE, lapsing=[0], timeout_us=90000)
        self.device = firmware.Device(lambda: [12.5], outputs)

    def set_valves(self, values):
        self.valves = list(values)

    def step(self, elapsed_us, payload=None):
        sent = self.device.step(elapsed_us, firmware.encode(payload) if payload else b"")
        return [struct.unpack("<BHHIIfff", report) for report in self.parser.feed(sent)]

    def sample(self):
        return self.step(0, b"P\0\0\0\0")[0]

    def command(self, elapsed_us, answers, inlet=0.5):
        payload = struct.pack("<BIHIIff", ord("C"), 8000, answers, 10000, 12000, inlet, 0)
        return self.step(elapsed_us, payload)


def check_the_frame_matches_cobs_and_crc32():
    # 0xCBF43926 is the check value of CRC-32/ISO-HDLC.
    assert firmware.encode(b"123456789") == b"\x00\x0e123456789\x26\x39\xf4\xcb\x00"
    assert firmware.encode(b"\x11\x22\x00\x33")[:4] == b"\x00\x03\x11\x22"
    assert (
        firmware.encode(bytes(range(1, 256)))[:257] == b"\x00\xff" + bytes(range(1, 255)) + b"\x06"
    )


def check_the_parser_finds_each_frame_among_garbage():
    random.seed(1)
    parser = firmware.Parser()
    for size in (1, 2, 7, 249, 250, 251, 253, 254, 255, 508, 509):
        payload = bytes(random.getrandbits(8) | size % 2 for _ in range(size))
        garbage = bytes(random.getrandbits(8) for _ in range(random.getrandbits(12)))
        stream, cut = garbage + firmware.encode(payload), len(garbage) + random.getrandbits(3)
        assert parser.feed(stream[:cut]) + parser.feed(stream[cut:]) == [payload]


def check_a_command_lapses_and_then_everything_is_safe():
    rig = Rig()
    assert rig.valves == SAFE
    rig.command(2000, rig.sample()[1])
    rig.step(11999)
    assert rig.valves == [0.5, 0]
    rig.step(1)
    assert rig.valves == [0, 0]
    rig.step(77999, b"P\0\0\0\0")  # a poll feeds no watchdog
    assert rig.valves == [0, 0]
    rig.step(1)
    assert rig.valves == SAFE


def check_a_report_echoes_the_command_and_its_age():
    rig = Rig()
    rig.command(2000, rig.sample()[1])
    assert rig.step(7999) == []
    (report,) = rig.step(1)
    assert report[1] == 2
    assert report[3:] == (10000, 8000, 0.5, 0, 12.5)


def check_late_old_and_repeated_commands_are_refused():
    rig = Rig()
    rig.command(10001, rig.sample()[1])
    rig.command(0, rig.sample()[1] - 1)
    assert rig.valves == SAFE
    sequence = rig.sample()[1]
    rig.command(0, sequence)
    rig.command(0, sequence, inlet=1)
    assert rig.valves == [0.5, 0]


def check_stop_is_obeyed_at_once():
    rig = Rig()
    rig.command(0, rig.sample()[1])
    rig.step(0, b"S")
    assert rig.valves == SAFE


def check_the_clock_wraps():
    rig = Rig()
    for _ in range(5):
        rig.step(10**9)
    assert rig.sample()[3] == 5 * 10**9 - 2**32


if __name__ == "__main__":
    checks = [check for name, check in globals().items() if name.startswith("check_")]
    for check in checks:
        check()
    print(len(checks), "passed")
