"""What the loop relies on in a driver. These tests command the site's devices."""

import os
import threading
from pathlib import Path

import numpy as np

from steadyhand.runtime.site import Site
from steadyhand.simulators.conformance.trials import Tests, expect, timed

_PROMPT_S = 0.005  # `read` and `write` only hand values over; a round trip would take longer


class DriverTests(Tests):
    """For the site's drivers, on the wall clock. Give it emulated devices, or a rig's."""

    ticks = 5

    def test_building_it_touches_nothing(self, site: Site) -> None:
        """`check` builds it while another loop may be driving the devices."""
        expect(site.drivers, "the site has no device to test")
        before = _handles()
        drivers = site.make_drivers()
        expect(drivers and _handles() <= before, "it opened something. Leave that to start()")

    def test_reads_a_new_array_in_the_plants_layout(self, site: Site) -> None:
        with site.open(real_time=True) as session:
            ticks = [session.step().tick for _ in range(self.ticks)]
            expect(
                np.isfinite(session.equipment.read(ticks[-1])).any(), "no device gave any reading"
            )
            for driver in session.equipment.drivers:  # type: ignore[attr-defined]
                first, second = driver.read(ticks[-1]), driver.read(ticks[-1])
                needed = (site.plant.readings.size,)
                expect(first.shape == needed, f"it read shape {first.shape}, not {needed}")
                expect(not np.shares_memory(first, second), "it reuses its array. Return a copy")

    def test_neither_read_nor_write_waits_for_a_device(self, site: Site) -> None:
        with site.open(real_time=True) as session:
            equipment, record = session.equipment, session.step()
            seconds = [
                timed(equipment.read, record.tick) + timed(equipment.write, record.applied)
                for _ in range(9)
            ]
        self.expect_within(seconds, min(_PROMPT_S, site.settings.period / 2), "reading and writing")

    def test_lets_go_when_closed_and_can_start_again(self, site: Site) -> None:
        held = []
        for _ in range(2):  # the first start may import libraries that keep handles of their own
            with site.open(real_time=True) as session:
                session.step()
            held.append(len(_handles()))
        expect(
            held[1] <= held[0], "each start leaves a thread or a connection. End them in close()"
        )


def _handles() -> set[str]:
    """Return this process's threads, and the sockets and terminals that it has open."""
    opened = (os.path.realpath(path) for path in Path("/proc/self/fd").iterdir())
    threads = {f"thread {thread.ident}" for thread in threading.enumerate()}
    return threads | {name for name in opened if "socket:" in name or name.startswith("/dev/")}
