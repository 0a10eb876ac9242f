"""Numbers at fixed places in a packet."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

ByteOrder = Literal["big", "little"]
NUMBER_TYPES = ("u8", "i8", "u16", "i16", "u24", "i24", "u32", "i32", "u64", "f32")


@dataclass(frozen=True)
class Field:
    """One number: its offset in bytes, one of `NUMBER_TYPES`, and the factor that gives its unit."""

    at: int
    type: str
    byte_order: ByteOrder
    scale: float = 1.0
    mask: int = 0
    """The run of bits that holds it, if not all do. They are shifted down, and the highest is any sign."""

    @cached_property
    def size(self) -> int:
        return int(self.type[1:]) // 8

    @cached_property
    def end(self) -> int:
        return self.at + self.size

    @cached_property
    def bits(self) -> int:
        return self.mask.bit_count() or 8 * self.size

    @cached_property
    def shift(self) -> int:
        return self.mask.bit_length() - self.mask.bit_count()

    @cached_property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1 if self.type[0] == "i" else 0

    @cached_property
    def float_format(self) -> str:
        return ">f" if self.byte_order == "big" else "<f"

    def read_integer(self, packet: bytes) -> int:
        return self.from_word(int.from_bytes(packet[self.at : self.end], self.byte_order))

    def from_word(self, word: Any) -> Any:
        """The value in its bytes, given as one unsigned integer or an array of them."""
        return ((word >> self.shift & (1 << self.bits) - 1) ^ self.sign_bit) - self.sign_bit

    def read(self, packet: bytes) -> float:
        if self.type == "f32":
            return self.scale * struct.unpack_from(self.float_format, packet, self.at)[0]
        return self.scale * self.read_integer(packet)


class RecordLayout:
    """Unpacks records of one size. An integer is a weighted sum of bytes, so that is a matrix product."""

    def __init__(self, size: int, fields: Sequence[Field]) -> None:
        self.size = size
        self.fields = fields
        self._masked = [(column, field) for column, field in enumerate(fields) if field.mask]
        self._scales = np.array([field.scale for field in fields])
        self._floats = [(column, field) for column, field in enumerate(fields) if field.type == "f32"]
        self._unsigned_weights = np.zeros((size, len(fields)))
        self._signed_weights = np.zeros((size, len(fields)))
        for column, field in enumerate(fields):
            low_to_high = range(field.at, field.end)[:: 1 if field.byte_order == "little" else -1]
            for place, offset in enumerate(low_to_high):
                holds_sign = field.type[0] == "i" and place == field.size - 1 and not field.mask
                (self._signed_weights if holds_sign else self._unsigned_weights)[offset, column] = (
                    256.0**place
                )

    def unpack(self, records: bytes) -> np.ndarray:
        """One row per record and one column per field. A float that is not finite becomes NaN."""
        raw = np.frombuffer(records, np.uint8).reshape(-1, self.size)
        values = raw.astype(float) @ self._unsigned_weights
        values += raw.view(np.int8).astype(float) @ self._signed_weights
        for column, field in self._masked:
            values[:, column] = field.from_word(values[:, column].astype(np.int64))
        for column, field in self._floats:
            floats = raw[:, field.at : field.end].copy().view(field.float_format)[:, 0]
            values[:, column] = np.where(np.isfinite(floats), floats, np.nan)
        values *= self._scales
        return values
