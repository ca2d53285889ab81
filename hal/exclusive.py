"""Keeps two loops on one gateway from driving the same device.

A claim is a name in Linux's abstract socket namespace. It needs no file and no privilege, and
the kernel drops it when its process dies, however that happens.
"""

import errno
import hashlib
import socket
from collections.abc import Mapping
from contextlib import ExitStack


class AlreadyDrivenError(OSError):
    """Another loop holds one of the devices."""


def claim(devices: Mapping[str, str]) -> ExitStack:
    """Claim every device or none, given its name and what identifies it. Close to release."""
    with ExitStack() as claims:
        for name, identity in devices.items():
            holder = claims.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
            try:
                holder.bind(f"\0steadyhand/{hashlib.sha256(identity.encode()).hexdigest()}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                raise AlreadyDrivenError(
                    f"{name}: another loop on this machine already drives {identity}. "
                    "Stop that one first. No device was touched."
                ) from None
        return claims.pop_all()
