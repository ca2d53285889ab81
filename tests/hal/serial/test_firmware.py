import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from steadyhand.hal.serial import firmware

CHECKS, PASSED = Path(__file__).with_name("firmware_checks.py"), "13 passed\n"
PAYLOADS = st.binary(min_size=1, max_size=600)


def test_the_devices_checks_pass(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "firmware", firmware)
    runpy.run_path(str(CHECKS), run_name="__main__")
    assert capsys.readouterr().out == PASSED


def test_the_one_file_works_alone_on_micropython(program, tmp_path):
    shutil.copy(firmware.__file__, tmp_path)
    checks = shutil.copy(CHECKS, tmp_path)
    line = [program("micropython"), os.fspath(checks)]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == (PASSED, "")


@settings(max_examples=300)
@given(st.lists(st.tuples(st.binary(max_size=300), PAYLOADS), max_size=4), st.integers(1, 70))
def test_every_frame_is_found_after_garbage_however_it_is_cut_up(pieces, size):
    stream = b"".join(garbage + firmware.encode(payload) for garbage, payload in pieces)
    parser = firmware.Parser()
    found = [p for at in range(0, len(stream), size) for p in parser.feed(stream[at : at + size])]
    assert found == [payload for _, payload in pieces]


def test_no_frame_with_a_flipped_bit_or_a_lost_byte_passes():
    frame = firmware.encode(b"C\0\0\x10" + bytes(range(20)))
    for at in range(1, len(frame) - 1):
        assert firmware.Parser().feed(frame[:at] + frame[at + 1 :]) == []
        for bit in range(8):
            flipped = frame[:at] + bytes([frame[at] ^ 1 << bit]) + frame[at + 1 :]
            assert firmware.Parser().feed(flipped) == []


@settings(max_examples=300)
@given(st.lists(st.tuples(st.sampled_from(b"CPSRx"), st.binary(max_size=30)), max_size=8))
def test_no_intact_frame_of_nonsense_upsets_the_device(frames):
    written = []
    device = firmware.Device(lambda: [0.0], firmware.Outputs(written.append, [0, 1], [0], 90_000))
    for kind, body in frames:
        device.step(1000, firmware.encode(bytes([kind]) + body))
    device.step(90_000, b"")
    assert written[-1] == [0, 1]


def test_an_endless_frame_takes_no_memory():
    parser = firmware.Parser()
    for _ in range(1000):
        parser.feed(b"x" * 4096)
    assert len(parser._rest) <= firmware.LONGEST_FRAME
    assert parser.feed(firmware.encode(b"next")) == [b"next"]
