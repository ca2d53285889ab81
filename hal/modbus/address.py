"""Where a bus is, written as a URL."""

import socket
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self
from urllib.parse import parse_qsl, urlsplit

_FORMS = 'Write "tcp://HOST:502", "rtu+tcp://HOST:PORT" or "rtu:///dev/ttyUSB0?baud=9600&parity=E".'
_BAUDS = (1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200, 230400)
_OPTIONS = {
    "baud": {str(baud): baud for baud in _BAUDS},
    "parity": {"n": "N", "e": "E", "o": "O", "none": "N", "even": "E", "odd": "O"},
    "stopbits": {"1": 1, "2": 2},
    "echo": {"true": True, "false": False},
}
_BITS_PER_CHARACTER = 11
_LEAST_GAP_S = 0.00175  # Modbus over Serial Line 1.02, 2.5.1.1: fixed above 19,200 baud


@dataclass(frozen=True, slots=True)
class Address:
    scheme: Literal["tcp", "rtu+tcp", "rtu"]
    host: str
    """For `rtu`, the path of the serial port."""
    port: int = 0
    baud: int = 0
    """0 until the line's speed is known."""
    parity: str = ""
    stopbits: int = 1
    echo: bool = False
    """Whether the serial adapter hears its own requests."""

    def __str__(self) -> str:
        if self.serial:
            return f"rtu://{self.host}"
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def serial(self) -> bool:
        return self.scheme == "rtu"

    @property
    def rtu(self) -> bool:
        """Whether frames carry a checksum, and nothing that ties a reply to its request."""
        return self.scheme != "tcp"

    @property
    def character_s(self) -> float:
        return _BITS_PER_CHARACTER / self.baud if self.baud else 0.0

    @property
    def gap_s(self) -> float:
        """The silence that ends a frame."""
        return max(3.5 * self.character_s, _LEAST_GAP_S) if self.baud else 0.0

    @property
    def line_parity(self) -> str:
        """A pseudo-terminal refuses any parity."""
        return "N" if Path(self.host).resolve().is_relative_to("/dev/pts") else self.parity

    def with_line(self, baud: int, parity: str) -> Self:
        """Fill in what a serial address leaves unsaid."""
        if not self.serial:
            return self
        return replace(self, baud=self.baud or baud, parity=self.parity or parity)

    def identity(self) -> str:
        """Return one spelling for all the names of this place. It may ask the name server."""
        if self.serial:
            return str(Path(self.host).resolve())
        try:
            return f"{socket.gethostbyname(self.host)}:{self.port}"
        except OSError:
            return f"{self.host}:{self.port}"


def parse_address(text: object, directory: Path = Path()) -> Address:
    """Read an address, or raise a ValueError that says how to write one."""
    try:
        url = urlsplit(str(text).strip())
        host, port = url.hostname, url.port
        (host or "").encode("idna")
    except ValueError:
        raise ValueError(f"found {text!r}. {_FORMS}") from None
    if url.scheme in ("rtu", "serial") and (path := url.netloc + url.path):
        return Address("rtu", str((directory / path).absolute()), **_line(url.query))  # type: ignore[arg-type]
    plain = not (url.path.strip("/") or url.query or url.fragment or url.username)
    if url.scheme in ("tcp", "rtu+tcp") and host and port != 0 and plain:
        return Address("tcp" if url.scheme == "tcp" else "rtu+tcp", host, port or 502)
    raise ValueError(f"found {text!r}. {_FORMS}")


def _line(query: str) -> dict[str, object]:
    options = {}
    for key, value in parse_qsl(query.lower(), keep_blank_values=True):
        known = _OPTIONS.get(key)
        if not isinstance(known, dict):
            raise ValueError(f"a serial line has no {key!r}. Choose from {', '.join(_OPTIONS)}.")
        if value not in known:
            raise ValueError(f"found {key}={value}. Choose from {', '.join(known)}.")
        options[key] = known[value]
    return options
