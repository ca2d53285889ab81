"""The device's side of the framed protocol. Copy this one file to a MicroPython board.

    device = Device(read_sensors, Outputs(set_outputs, safe=[0, 1], lapsing=[0], timeout_us=90000))
    last = time.ticks_us()
    while True:
        now = time.ticks_us()
        uart.write(device.step(time.ticks_diff(now, last), uart.read() or b""))
        last = now

The emulator runs the same code, and the driver uses its framing. It must keep to what MicroPython
has: no dataclasses, enums or `typing`, and the formats of its smaller `struct`.
"""

import struct
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

COMMAND, POLL, STOP, REPORT = b"CPSR"
COMMAND_HEAD = "<BIHII"
"""Kind, time until the next report, the report that it answers, link delay, validity."""
POLL_HEAD = "<BI"
"""Kind, time until the report."""
REPORT_HEAD = "<BHHII"
"""Kind, sequence number, fingerprint, clock, age of the last command."""
LONGEST_FRAME = 2048
LONG_AGO_US = 2**32 - 1

_VERSION = 1
_BLOCK = 254  # the most bytes that one COBS code covers


def encode(payload: bytes) -> bytes:
    """Add a CRC-32 and stuff with COBS. The leading zero cuts off any noise that came before."""
    frame = bytearray(1)
    for run in (payload + struct.pack("<I", crc32(payload))).split(b"\0"):
        for start in range(0, len(run) + 1, _BLOCK):
            block = run[start : start + _BLOCK]
            frame.append(len(block) + 1)
            frame.extend(block)
    return bytes(frame) + b"\0"


def decode(stuffed: bytes) -> "bytes | None":
    """Return the payload of what lay between two zeros, or None if it is damaged."""
    plain, at = bytearray(), 0
    while at < len(stuffed):
        code = stuffed[at]
        plain.extend(stuffed[at + 1 : at + code])
        at += code
        if code <= _BLOCK and at < len(stuffed):
            plain.append(0)
    payload = bytes(plain[:-4])
    intact = at == len(stuffed) and struct.pack("<I", crc32(payload)) == bytes(plain[-4:])
    return payload if payload and intact else None


class Parser:
    """Finds frames in a stream of any bytes, in bounded memory."""

    def __init__(self) -> None:
        self._rest = b""
        self.damaged = 0

    def feed(self, data: bytes) -> "list[bytes]":
        pieces = (self._rest + data).split(b"\0")
        self._rest = pieces.pop()[:LONGEST_FRAME]
        payloads = [decode(piece) for piece in pieces if piece]
        self.damaged += payloads.count(None)
        return [payload for payload in payloads if payload]


def pack_floats(values: "Sequence[float]") -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def fingerprint(safe: "Sequence[float]", lapsing: "Sequence[int]", timeout_us: int) -> int:
    """Sum up what a device does by itself, so that the host can tell if it is what it counts on."""
    summed = struct.pack("<BI", _VERSION, timeout_us) + pack_floats(safe) + bytes(sorted(lapsing))
    return crc32(summed) & 0xFFFF


class Outputs:
    """Holds a command for its validity, then makes the `lapsing` outputs safe, and at last all."""

    def __init__(
        self,
        write: "Callable[[Sequence[float]], None]",
        safe: "Sequence[float]",
        lapsing: "Sequence[int]",
        timeout_us: int,
    ) -> None:
        self._write = write
        self._safe = safe
        self._lapsing = lapsing
        self._timeout_us = timeout_us
        self.fingerprint = fingerprint(safe, lapsing, timeout_us)
        self.stop()

    def stop(self) -> None:
        self.hold(self._safe, 0)
        self.age_us = LONG_AGO_US

    def hold(self, command: "Sequence[float]", validity_us: int) -> None:
        self.command, self.age_us = command, 0
        self._validity_us = min(validity_us, self._timeout_us)
        self._write(command)

    def elapse(self, elapsed_us: int) -> None:
        before_us, self.age_us = self.age_us, min(self.age_us + elapsed_us, LONG_AGO_US)
        if before_us < self._timeout_us <= self.age_us:
            self._write(self._safe)
        elif before_us < self._validity_us <= self.age_us:
            held = list(self.command)
            for index in self._lapsing:
                held[index] = self._safe[index]
            self._write(held)

    def due_us(self) -> int:
        """Return the time until the outputs next change by themselves."""
        left = (self._validity_us - self.age_us, self._timeout_us - self.age_us, LONG_AGO_US)
        return min(each for each in left if each > 0)


class Device:
    """Takes at most one command for each report, and only one that answers the latest in time.

    So a command that waited in a buffer never acts, and the host hears of each one that did.
    """

    def __init__(self, read: "Callable[[], Sequence[float]]", outputs: Outputs) -> None:
        self._read = read
        self._outputs = outputs
        self._parser = Parser()
        self._clock_us = self._sequence = 0
        self._sample_age_us = LONG_AGO_US
        self._report_in_us: int | None = None

    def step(self, elapsed_us: int, received: bytes) -> bytes:
        """Let time pass, take what has come, and return what to send. Call it all the time."""
        self._clock_us = (self._clock_us + elapsed_us) & 0xFFFFFFFF
        self._sample_age_us = min(self._sample_age_us + elapsed_us, LONG_AGO_US)
        self._outputs.elapse(elapsed_us)
        if self._report_in_us is not None:
            self._report_in_us -= elapsed_us
        for payload in self._parser.feed(received) if received else ():
            self._take(payload)
        return self._report() if self._report_in_us is not None and self._report_in_us <= 0 else b""

    def due_us(self) -> int:
        """Return how long `step` may wait if nothing comes."""
        return min(self._outputs.due_us(), self._report_in_us or LONG_AGO_US)

    def _take(self, payload: bytes) -> None:
        command = COMMAND_HEAD + "f" * len(self._outputs.command)
        if payload[0] == STOP:
            self._outputs.stop()
            self._sample_age_us = LONG_AGO_US
        elif payload[0] == POLL and len(payload) == struct.calcsize(POLL_HEAD):
            self._report_in_us = struct.unpack(POLL_HEAD, payload)[1]
        elif payload[0] == COMMAND and len(payload) == struct.calcsize(command):
            fields = struct.unpack(command, payload)
            self._report_in_us, answers, link_delay_us, validity_us = fields[1:5]
            if answers == self._sequence and self._sample_age_us <= link_delay_us < LONG_AGO_US:
                self._outputs.hold(fields[5:], validity_us)
                self._sample_age_us = LONG_AGO_US

    def _report(self) -> bytes:
        outputs = self._outputs
        self._sequence = (self._sequence + 1) & 0xFFFF
        self._sample_age_us, self._report_in_us = 0, None
        head = (REPORT, self._sequence, outputs.fingerprint, self._clock_us, outputs.age_us)
        values = pack_floats(outputs.command) + pack_floats(self._read())
        return encode(struct.pack(REPORT_HEAD, *head) + values)
