"""Finds the arrays in a MAT v5 file without loading them, which SciPy cannot do.

The layout is that of MathWorks' "MAT-File Format", chapter 1.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.io import lazy, limits
from respectra.io.errors import FileError
from respectra.io.stored import mapped_file

_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _CHAR = 2, 4
_COMPLEX = 0x800
_CLASSES = dict(enumerate(("f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), 6))
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
# Room for a variable's flags, shape and name, and for all of any text worth reading.
_HEAD_BYTES = 2**12
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class _Variable:
    """Where a variable's bytes are, from its own tag on."""

    path: Path
    order: str
    start: int
    size: int
    is_compressed: bool

    def pieces(self, skip: int, count: int) -> Iterator[bytes]:
        """Up to `count` bytes after the first `skip`. It reads on, to check the checksum."""
        for piece in self._unpacked():
            wanted = piece[skip : skip + count]
            skip, count = max(0, skip - len(piece)), count - len(wanted)
            yield wanted

    def head(self) -> bytes:
        return next(self._unpacked(), b"")[:_HEAD_BYTES]

    def _unpacked(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj()
        with self.path.open("rb") as file:
            file.seek(self.start)
            for done in range(0, self.size, _PIECE_BYTES):
                data = file.read(min(_PIECE_BYTES, self.size - done))
                if not self.is_compressed:
                    yield data
                while self.is_compressed and (piece := inflater.decompress(data, _PIECE_BYTES)):
                    yield piece
                    data = inflater.unconsumed_tail


def open_arrays(path: Path) -> dict[str, lazy.Sliceable]:
    arrays: dict[str, lazy.Sliceable] = {}
    for variable in _variables(path):
        arrays |= _arrays_in(variable)
    return arrays


def _variables(path: Path) -> Iterator[_Variable]:
    end, position = path.stat().st_size, 128
    with path.open("rb") as file:
        order = ">" if file.read(position).endswith(b"MI") else "<"
        while position != end:
            file.seek(position)
            kind, size = struct.unpack(f"{order}2I", file.read(8).ljust(8, b"\xff"))
            if position + 8 + size > end or kind not in (_MATRIX, _COMPRESSED):
                raise FileError("the file is cut short or damaged; get a complete copy")
            tag = 8 if kind == _COMPRESSED else 0
            yield _Variable(path, order, position + tag, size + 8 - tag, kind == _COMPRESSED)
            position += 8 + size


def _fields(head: bytes, order: str) -> Iterator[tuple[int, int, int]]:
    """The type, offset and size of each part of a variable."""
    position = 8
    while True:
        kind, size = struct.unpack_from(f"{order}2I", head, position)
        # Up to four bytes of data share the tag's eight.
        is_small = kind > 0xFFFF
        yield (kind & 0xFFFF, position + 4, kind >> 16) if is_small else (kind, position + 8, size)
        position += 8 if is_small else 8 + size + -size % 8


def _arrays_in(variable: _Variable) -> dict[str, lazy.Sliceable]:
    head, order = variable.head(), variable.order
    fields = _fields(head, order)

    def next_field() -> bytes:
        _, offset, size = next(fields)
        return head[offset : offset + size]

    [flags] = struct.unpack_from(f"{order}I", next_field())
    array_class = flags & 0xFF
    if array_class not in (_STRUCT, _CHAR, *_CLASSES):
        return {}
    shape = tuple(np.frombuffer(next_field(), f"{order}u4").tolist())
    name = next_field().decode("latin-1")
    limits.check_size(math.prod(shape), limits.MAX_CUBE_VALUES, "values")
    if not name or not math.prod(shape):
        return {}
    if array_class == _STRUCT:
        return _struct(variable, name, head) if math.prod(shape) == 1 else {}
    kind, offset, size = next(fields)
    if array_class == _CHAR:
        wide = "utf-16-le" if order == "<" else "utf-16-be"
        text = head[offset : offset + size].decode(wide if kind in (4, 17) else "utf-8", "replace")
        return {name: np.asarray(text)} if shape[0] == 1 else {}
    if kind not in _TYPES or size != math.prod(shape) * np.dtype(_TYPES[kind]).itemsize:
        raise FileError(f"'{name}' is not the size that its header states; get a new copy")
    stored = _numbers(variable, shape[::-1], np.dtype(order + _TYPES[kind]), offset, size)
    # MATLAB stores whole numbers in the smallest type that holds them. Complex arrays are marked
    # as such only so that they are not taken for their real parts.
    dtype = np.dtype(complex if flags & _COMPLEX else _CLASSES[array_class])
    if stored.dtype != dtype:
        stored = lazy.mapped(stored, lambda part: part.astype(dtype), stored.shape[-1], dtype)
    return {name: lazy.transposed(stored, range(len(shape))[::-1])}


def _numbers(
    variable: _Variable, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int, size: int
) -> lazy.Sliceable:
    if variable.is_compressed:
        return lazy.unpacked(shape, dtype, lambda: variable.pieces(offset, size))
    return mapped_file(variable.path, dtype, shape, variable.start + offset)


def _struct(variable: _Variable, name: str, head: bytes) -> dict[str, Array]:
    from scipy.io import loadmat

    [size] = struct.unpack_from(f"{variable.order}I", head, 4)
    limits.check_size(size, limits.MAX_STRUCT_BYTES, f"bytes in '{name}'")
    return _members(name, loadmat(variable.path, appendmat=False, variable_names=[name])[name])


def _members(name: str, value: Any) -> dict[str, Array]:
    """The arrays in a struct, named `struct/field` like those of an HDF5 group."""
    if not isinstance(value, np.ndarray):
        return {}
    if value.dtype.names and value.size == 1:
        parts = (_members(f"{name}/{field}", value[field].item()) for field in value.dtype.names)
        return {key: array for part in parts for key, array in part.items()}
    return {name: value} if value.dtype.kind in "fiubU" else {}
