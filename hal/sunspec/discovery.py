"""Finds a device's models: a marker at one of three addresses, then a chain of ids and lengths."""

from collections.abc import Sequence

from steadyhand.hal.modbus.errors import DeviceError, RefusedError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.sunspec.models import Model

MARKER = (0x5375, 0x6E53)
BASES = (40000, 0, 50000)
END = 0xFFFF
_MOST_MODELS = 200


async def discover(link: Link) -> list[Model]:
    for base in BASES:
        if tuple(await _pair(link, base)) == MARKER:
            return await _chain(link, base + 2)
    raise DeviceError("it has no SunSpec marker at 40000, 0 or 50000")


def first(models: Sequence[Model], *ids: int) -> Model | None:
    """Return the first model that has the earliest of these ids."""
    return next((model for wanted in ids for model in models if model.id == wanted), None)


async def _chain(link: Link, address: int) -> list[Model]:
    """Follow the device's own lengths. Some end with zeros or a refusal, and no end marker."""
    models: list[Model] = []
    while len(models) < _MOST_MODELS and address < END:
        model_id, length = await _pair(link, address)
        if model_id in (0, END) or address + 2 + length > END:
            break
        models.append(Model(model_id, address, length))
        address += 2 + length
    return models


async def _pair(link: Link, address: int) -> Sequence[int]:
    try:
        return await link.read("holding", address, 2)
    except RefusedError as refusal:
        if not refusal.lasting:
            raise
        return (END, 0)
