"""The profile driver writes to Alfen chargers and reads them back, over loopback. Each answers in
20 ms and needs three requests, so the floor is 60 ms. The chargers are bare sockets in another
process, with timers finer than asyncio's usual millisecond. Plain pymodbus makes the same requests
with its defaults, and decodes nothing. Times are medians of 21 rounds.
"""

import asyncio
import logging
import multiprocessing
import select
import selectors
import statistics
import struct
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
from pymodbus.client import AsyncModbusTcpClient

from benchmarks.figures import Figure
from steadyhand.hal.background import Background
from tests.devices import device, equipped

REPLY_S = 0.02
REQUESTS = 3  # the write, the meter's block and the status block


class Charger(asyncio.Protocol):
    def __init__(self, dead):
        self._dead, self._pilot = dead, bytes(4)

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, frame):
        function, address, count = struct.unpack(">BHH", frame[7:12])
        if function == 16:
            self._pilot, reply = frame[13:17], frame[7:12]
        else:
            status = b"C2".ljust(10, b"\0") + self._pilot if address == 1201 else b""
            reply = bytes([3, 2 * count]) + status.ljust(2 * count, b"\0")
        frame = frame[:4] + struct.pack(">HB", len(reply) + 1, 1) + reply
        if not self._dead:
            asyncio.get_running_loop().call_later(REPLY_S, self._transport.write, frame)


class Punctual(selectors.EpollSelector):
    """epoll rounds each wait up to a millisecond, which would make every reply late."""

    def select(self, timeout=None):
        select.select([self], [], [], timeout)
        return super().select(0)


def serve(alive, dead, pipe):
    async def listen():
        create = asyncio.get_running_loop().create_server
        makers = [partial(Charger, number >= alive) for number in range(alive + dead)]
        servers = [await create(maker, "127.0.0.1", 0) for maker in makers]
        pipe.send([server.sockets[0].getsockname()[1] for server in servers])
        await asyncio.Event().wait()

    Background(asyncio.SelectorEventLoop(Punctual())).wait(listen())


@contextmanager
def chargers(alive, dead=0):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(alive, dead, theirs), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()


@contextmanager
def driving(ports):
    site = equipped(*(device(at=f"tcp://127.0.0.1:{port}") for port in ports))
    [driver] = site.make_drivers()
    driver.start()
    try:
        yield driver, site.plant.readings.where["pilot_a"]
    finally:
        driver.close(site.plant.safe(None))


def round_ms(ports, alive):
    """Return the median time from a new command for all to its reading back from all."""
    times_s = []
    with driving(ports) as (driver, pilots):
        for pilot_a in range(6, 27):
            driver.read(None)
            time.sleep(0.1)
            began = time.perf_counter()
            driver.write(np.full(len(ports), float(pilot_a)))
            time.sleep(REQUESTS * REPLY_S)
            while (driver.read(None)[pilots][:alive] != pilot_a).any():
                time.sleep(0.0005)
            times_s.append(time.perf_counter() - began)
    return 1000 * statistics.median(times_s)


async def plain_round_ms(ports, rounds):
    """The same three requests to each, through pymodbus with its defaults."""

    async def one(client):
        await client.write_registers(1210, [0, 0])
        await client.read_holding_registers(301, count=77)
        await client.read_holding_registers(1201, count=13)

    clients, times_s = [AsyncModbusTcpClient("127.0.0.1", port=port) for port in ports], []
    await asyncio.gather(*(client.connect() for client in clients))
    for _ in range(rounds):
        began = time.perf_counter()
        await asyncio.gather(*map(one, clients), return_exceptions=True)
        times_s.append(time.perf_counter() - began)
    for client in clients:
        client.close()
    return 1000 * statistics.median(times_s)


def core_share(ports, changing, seconds):
    with driving(ports) as (driver, pilots):
        for second in range(-2, seconds):
            if second == 0:
                began_s, used_s = time.perf_counter(), time.process_time()
            readings = driver.read(None)
            driver.write(np.full(len(ports), 16.0 + second * changing))
            time.sleep(1)
        assert np.isfinite(readings[pilots]).all()
        return (time.process_time() - used_s) / (time.perf_counter() - began_s)


def measure(quick):
    logging.disable(logging.ERROR)
    floor_ms, seconds = 1000 * REQUESTS * REPLY_S, 1 if quick else 6
    with chargers(54) as ports:
        ours, plain = round_ms(ports, 54), asyncio.run(plain_round_ms(ports, 21))
    what = "54 chargers written and read back"
    yield Figure(what, ours, "ms", ("the floor", floor_ms), ours / floor_ms, at_most=1.15)
    yield Figure("The same", ours, "ms", ("plain pymodbus", plain), ours / plain)
    with chargers(54, dead=10) as ports:
        hindered = round_ms(ports, 54)
        what = "The same beside ten dead ones, which must add nothing but noise"
        yield Figure(what, hindered, "ms", ("none dead", ours), hindered / ours, at_most=1.03)
        if not quick:
            plain = asyncio.run(plain_round_ms(ports, 1))
            yield Figure("The same", hindered, "ms", ("plain pymodbus", plain), plain / hindered)
    with chargers(500) as ports:
        for what, changing in ("500 chargers at 1 Hz", False), ("With every pilot changing", True):
            yield Figure(what, core_share(ports, changing, seconds), "of a core", at_most=0.25)
