"""Faults that only a real serial line shows: pseudo-terminals, on the real clock."""

import asyncio
import os
import struct
import threading
import tty
from contextlib import closing, suppress

import pytest
from pymodbus.framer.base import FramerRTU

from steadyhand.hal.modbus.address import parse_address
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.errors import LinkError
from steadyhand.hal.modbus.link import Link
from steadyhand.runtime.emulation import serve_devices
from steadyhand.simulators.testing.run import Run
from tests.devices import device, equipped


def answer_late(descriptor, requests, behind):
    """A device whose registers hold their own addresses, and which runs some replies behind."""
    owed = []
    for _ in range(requests):
        unit, function, address, count = struct.unpack(">BBHH", os.read(descriptor, 8)[:6])
        reply = struct.pack(f">BBB{count}H", unit, function, 2 * count, *[address] * count)
        owed.append(reply + FramerRTU.compute_CRC(reply).to_bytes(2))
        if len(owed) > behind:
            os.write(descriptor, owed.pop(0))


@pytest.mark.parametrize("behind", [0, 1, 2])
def test_a_late_reply_is_never_taken_for_the_next_however_late(behind):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    bus = Bus(
        parse_address(f"rtu://{os.ttyname(theirs)}?baud=115200&parity=N"), 0.2 if behind else 30
    )
    link, believed = Link(bus, 1), {}

    async def ask():
        for address in range(100, 108):
            try:
                believed[address] = (await link.read("holding", address, 6))[0]
            except LinkError:
                continue
        bus.close()

    def serve():
        with suppress(OSError):
            answer_late(ours, 100, behind)

    threading.Thread(target=serve, daemon=True).start()
    asyncio.run(ask())
    os.close(theirs)
    assert believed == {address: address for address in range(100, 108) if not behind}


def test_an_echoing_adapter_works_once_declared_and_an_unplugged_one_is_reopened(tmp_path):
    at = f"rtu://{tmp_path}/line?baud=115200&echo=true"
    charger = device("abb-terra-ac", at, timeout="5s", stale_after="1s")
    site = equipped(charger, site__period="200ms")
    with serve_devices(site, site.make_simulator()) as served, closing(Run(site, "rig")) as run:
        run.until(lambda tick: tick.readings["pilot_a"][0] == 32, within="60s")
        served.close()
        run.until(lambda tick: tick.alarms, within="60s")
        with serve_devices(site, site.make_simulator()):
            run.until(lambda tick: tick.readings["current_l1_a"][0] == 32, within="60s")
            run.close()
