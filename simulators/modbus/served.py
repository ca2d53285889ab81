"""Emulated devices at their own addresses, on the wall clock, for any controller to drive."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from steadyhand.hal.background import Background
from steadyhand.hal.modbus.address import Address
from steadyhand.runtime.contracts import Plant, Simulator
from steadyhand.runtime.faults import Fault
from steadyhand.simulators.modbus.bench import Bench
from steadyhand.simulators.modbus.server import Emulated
from steadyhand.simulators.modbus.world import World


class Served(ExitStack):
    """They answer from a thread of their own until this is closed."""

    def __init__(
        self,
        plant: Plant,
        simulator: Simulator,
        place: Callable[[World], Iterable[tuple[Address, Emulated]]],
        *,
        anywhere: bool = False,
    ) -> None:
        super().__init__()
        with ExitStack() as stack:
            self._background = background = Background()
            stack.callback(background.stop)
            world = World(plant, simulator, background.loop)
            self.bench = bench = Bench(world, place(world))
            stack.callback(lambda: background.wait(bench.close()))
            moved = background.wait(bench.listen_on_loopback() if anywhere else bench.listen())
            world.origin = background.loop.time()
            stack.callback(background.call, world.truth)  # so that the books run to the very end
            self.enter_context(stack.pop_all())
        self.addresses = {
            device.part.name: f"{moved[at]} unit {', '.join(map(str, device.units))}"
            for at, server in bench.servers.items()
            for device in server.devices
        }

    def inject(self, fault: Fault) -> None:
        self._background.call(self.bench.schedule, fault)

    def heal(self, device: str | None) -> None:
        self._background.call(self.bench.heal, device)
