"""Checks of the device's side that run under CPython and under MicroPython alike."""

import random
import struct
from binascii import crc32

import firmware

SAFE = [0, 1]
NEVER = 2**32 - 1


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
    for run in (253, 254, 255):
        payload = b"x" * run + b"\0x"
        assert firmware.decode(firmware.encode(payload)[1:-1]) == payload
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


def check_damaged_frames_are_counted():
    parser, frame = firmware.Parser(), firmware.encode(b"123456789")
    overlong = b"\x0f" + frame[2:]  # its code points past its end, though its CRC is right
    assert parser.feed(overlong + firmware.encode(b"") + frame) == [b"123456789"]
    parser.feed(b"noise\0")
    assert parser.damaged == 3


def check_the_fingerprint_is_the_low_half_of_a_crc():
    summed = b"\x01\x90\x5f\x01\x00" + struct.pack("<ff", 0, 1) + b"\x00\x01"
    assert firmware.fingerprint(SAFE, [1, 0], 90000) == crc32(summed) % 65536
    assert Rig().sample()[2] == firmware.fingerprint(SAFE, [0], 90000)


def check_a_command_counts_until_the_link_delay_and_only_after_a_sample():
    rig = Rig()
    rig.command(0, 0)
    sequence = rig.sample()[1]
    rig.step(0, b"S")
    rig.command(0, sequence)
    rig.step(0, struct.pack("<BIHIIff", ord("C"), 8000, sequence, NEVER, 12000, 1, 0))
    assert rig.valves == SAFE
    assert rig.sample()[4:7] == (NEVER, 0, 1)
    rig.command(10000, rig.sample()[1])
    assert rig.valves == [0.5, 0]


def check_the_device_says_how_long_it_may_sleep():
    rig = Rig()
    assert rig.device.due_us() == NEVER
    rig.command(0, rig.sample()[1])
    for elapsed_us, due_us in ((0, 8000), (8000, 4000), (3999, 1), (1, 78000), (78000, NEVER)):
        rig.step(elapsed_us)
        assert rig.device.due_us() == due_us


def check_outputs_are_written_only_when_they_change():
    rig = Rig()
    rig.command(0, rig.sample()[1])
    for elapsed_us in (12000, 77999):
        rig.step(elapsed_us)
        rig.valves = None
        rig.step(1)
        assert rig.valves is None


def check_frames_of_the_wrong_kind_or_length_are_ignored():
    rig = Rig()
    command = struct.pack("<IHIIff", 0, rig.sample()[1], 10000, 12000, 1, 0)
    for payload in (b"X" + command, b"C" + command + b"!", b"X\0\0\0\0", b"P\0\0\0\0!"):
        assert rig.step(0, payload) == []
    assert rig.valves == SAFE


if __name__ == "__main__":
    checks = [check for name, check in globals().items() if name.startswith("check_")]
    for check in checks:
        check()
    print(len(checks), "passed")
