"""Numbers as Modbus registers, and back."""

import math
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from steadyhand.hal.modbus.link import Table
from steadyhand.runtime.settings import Number, Section

WordOrder = Literal["high-first", "low-first"]

_FORMATS = {"u16": "H", "i16": "h", "u32": "I", "i32": "i", "u64": "Q", "f32": "f", "f64": "d"}


class Register(Section):
    """Where a value lies and how it is coded."""

    address: int = Field(ge=0, le=0xFFFF, strict=True, description="As sent, counted from 0.")
    table: Table = Field("holding", description="Read by function 3, 4 or 1.")
    type: Literal["u16", "i16", "u32", "i32", "u64", "f32", "f64", "text"] = Field(
        "u16", description="Unsigned, signed or floating, with its bits; or ASCII."
    )
    words: int | None = Field(None, ge=1, le=32, description="The registers that text fills.")
    scale: Number = Field(1, description="What one count is worth, in the value's own unit.")

    @model_validator(mode="after")
    def _can_be_coded(self) -> Self:
        if (self.type == "text") != (self.words is not None):
            raise ValueError('give `words` for type "text", and for no other type.')
        if self.table == "coil" and self.type != "u16":
            raise ValueError("a coil is one bit. Leave its type out.")
        if abs(self.scale) < 1e-12:
            raise ValueError(f"a scale of {self.scale:g} loses the value. Give another.")
        if self.end > 0x10000:
            raise ValueError("it runs past register 65535. Check the address.")
        return self

    @cached_property
    def size(self) -> int:
        return self.words or int(self.type[1:]) // 16

    @property
    def end(self) -> int:
        return self.address + self.size

    @cached_property
    def _structs(self) -> tuple[struct.Struct, struct.Struct]:
        value = _FORMATS.get(self.type, f"{2 * self.size}s")
        return struct.Struct(f">{self.size}H"), struct.Struct(f">{value}")

    def unpack(self, words: Sequence[int], order: WordOrder = "high-first") -> float | str:
        """Return the raw value, before any scale."""
        registers, value = self._structs
        if self.words:
            return registers.pack(*words).partition(b"\0")[0].decode("latin-1").strip()
        raw: float = value.unpack(registers.pack(*_ordered(words, order)))[0]
        return raw

    def pack(self, raw: float | str, order: WordOrder = "high-first") -> Sequence[int]:
        registers, value = self._structs
        if isinstance(raw, str):
            return registers.unpack(value.pack(raw.encode("latin-1", "replace")))
        return _ordered(registers.unpack(value.pack(raw)), order)

    def counts(self, value: float) -> float:
        """Return the raw value for `value`, rounded toward zero and kept within the type."""
        raw = value / self.scale
        if self.type[0] == "f":
            return raw
        span = 1 << 16 * self.size
        least = -span // 2 if self.type[0] == "i" else 0
        return min(max(math.trunc(round(raw, 6)), least), least + span - 1)

    @cached_property
    def sentinel(self) -> float:
        """The raw value that devices send for "not available"."""
        span = 1 << 16 * self.size
        return {"u": span - 1, "i": -span // 2}.get(self.type[0], math.nan)


def _ordered(words: Sequence[int], order: WordOrder) -> Sequence[int]:
    return words if order == "high-first" else words[::-1]
