"""The ways in which an exchange with a device fails."""

_REFUSALS = {
    1: "it has no such function",
    2: "it has no such register",
    3: "it takes no such value",
    4: "it has failed",
    6: "it is busy",
    10: "the gateway has no path to that unit",
    11: "the gateway got no reply from that unit",
}
_PASSING = (5, 6, 10, 11)


class DeviceError(Exception):
    """A device answered, but not with anything that can be used."""


class LinkError(DeviceError):
    """No reply came that can be believed."""


class RefusedError(DeviceError):
    """An exception reply."""

    def __init__(self, code: int, what: str = "a request") -> None:
        super().__init__(f"refused {what}: {_REFUSALS.get(code, 'unknown cause')} (code {code})")
        self.code = code

    @property
    def lasting(self) -> bool:
        """Whether the fault lies with the request, so that asking again is of no use."""
        return self.code not in _PASSING
