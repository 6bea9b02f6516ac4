"""Named arrays in one block of bytes: the only form in which C++ and CUDA see a model.

The block is a 64-byte header, a 64-byte record per array, then the arrays, each aligned to 64
bytes. Everything is little-endian. Its reader is cpp/program/reader.hpp.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from respectra._types import Array

_MAGIC = b"RESPECTRA-ARRAYS"
_VERSION = 1
_ALIGNMENT = 64
_HEADER = struct.Struct("<16sII40x")
_RECORD = struct.Struct("<44s4sQQ")


def pack(entries: Mapping[str, Any]) -> bytes:
    """Arrays keep their type. Integers become int32, floats float32 and strings UTF-8 bytes."""
    arrays = {name: _as_array(value) for name, value in entries.items()}
    offset = _HEADER.size + _RECORD.size * len(arrays)
    records: list[bytes] = []
    bodies: list[Any] = []
    for name, array in arrays.items():
        records.append(
            _RECORD.pack(name.encode(), array.dtype.str[1:].encode(), array.size, offset)
        )
        padding = -array.nbytes % _ALIGNMENT
        bodies += [array.ravel().data, bytes(padding)]
        offset += array.nbytes + padding
    return b"".join([_HEADER.pack(_MAGIC, _VERSION, len(arrays)), *records, *bodies])


def _as_array(value: Any) -> Array:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, str):
        return np.frombuffer(value.encode(), np.uint8)
    return np.array(value, np.float32 if isinstance(value, float | np.floating) else np.int32)
