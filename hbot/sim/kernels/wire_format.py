"""Writes protobuf's wire format from compiled code, into a record with the fields `size` and `buffer`.

A scalar field with the value 0 is omitted, since that is its default.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from hbot.sim.jit import jitable
from hbot.sim.state import Record

VARINT, LENGTH_DELIMITED, FIXED32 = 0, 2, 5  # The wire types.
LENGTH_SIZE = 2  # A nested message's length is a varint padded to this many bytes, so it is under 16,384.


def get_field_numbers(message_type: Any) -> Any:
    """Return the field numbers by name, as a named tuple, which numba compiles as a constant."""
    numbers = {field.name: field.number for field in message_type.DESCRIPTOR.fields}
    return namedtuple(message_type.__name__, numbers)(**numbers)


@jitable
def write_varint(output: Record, value: int) -> None:
    """`value` must not be negative."""
    size = output.size
    while value > 127:
        output.buffer[size], size, value = value & 127 | 128, size + 1, value >> 7
    output.buffer[size], output.size = value, size + 1


@jitable
def write_int(output: Record, field: int, value: int) -> None:
    if value:
        write_varint(output, field << 3 | VARINT)
        write_varint(output, value)


@jitable
def write_float(output: Record, field: int, value: float) -> None:
    if value:
        write_varint(output, field << 3 | FIXED32)
        bits, size = np.float32(value).view(np.uint32), output.size
        for index in range(4):
            output.buffer[size + index] = bits >> 8 * index
        output.size = size + 4


@jitable
def begin_message(output: Record, field: int) -> int:
    """Return the offset of the nested message's contents, for `end_message`."""
    write_varint(output, field << 3 | LENGTH_DELIMITED)
    output.size += LENGTH_SIZE
    return output.size


@jitable
def end_message(output: Record, start: int) -> None:
    length = output.size - start
    output.buffer[start - 2], output.buffer[start - 1] = length & 127 | 128, length >> 7
