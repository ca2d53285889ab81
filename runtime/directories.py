"""Where Steadyhand keeps what it makes by itself."""

import os
from pathlib import Path


def state_directory() -> Path:
    """Return the service's state directory under systemd, and else the user's."""
    if of_the_service := os.environ.get("STATE_DIRECTORY"):
        return Path(of_the_service.partition(":")[0])
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "steadyhand"
