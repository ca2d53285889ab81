"""An event loop in a thread of its own, so that no tick waits for a device."""

import asyncio
import logging
import resource
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

log = logging.getLogger(__name__)

Result = TypeVar("Result")


class Background:
    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        _allow_many_sockets()
        self.loop = loop or asyncio.SelectorEventLoop()
        # pymodbus raises in its callbacks on a garbled frame. The request fails by itself.
        self.loop.set_exception_handler(lambda _, context: log.debug("%s", context))
        self._thread = threading.Thread(target=self.loop.run_forever, name="devices", daemon=True)
        self._thread.start()

    def wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Run `work`, which keeps its own deadline, and return its result."""
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Call a function on the loop, and return its result."""

        async def called() -> Result:
            return function(*arguments)

        return self.wait(called())

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()


def _allow_many_sockets() -> None:
    """The usual limit of 1,024 open files is too few for a large garage."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 16_384)), hard))
