"""MAT files: writing version 5 (MATLAB's default), and the conventions of 7.3, which is HDF5."""

import math
import struct
from pathlib import Path
from typing import IO

import numpy as np

from respectra._files import replacing
from respectra.io import lazy, limits
from respectra.io.description import BLOCK_BYTES, Description, Strips, bands_first, blocks
from respectra.io.formats import hdf5
from respectra.io.stored import USUAL_BANDS

MAX_V5_BYTES = 2**31 - 2**10


def from_hdf5(arrays: dict[str, lazy.Sliceable]) -> dict[str, lazy.Sliceable]:
    """The variables of a version 7.3 file as MATLAB shows them, with their axes reversed."""
    variables = {}
    for name, array in arrays.items():
        kind = arrays.get(f"{name}@MATLAB_class")
        if f"{name}@MATLAB_empty" in arrays:
            continue
        if kind is not None and kind.astype(str) == "char":
            if array.size <= limits.MAX_CURVE_VALUES:
                text = np.asarray(array, "<u2").tobytes().decode("utf-16-le", errors="replace")
                variables[name] = np.asarray(text)
        elif kind is None and array.ndim == 3 and array.shape[2] == USUAL_BANDS != array.shape[0]:
            variables[name] = array  # Saved by h5py with a .mat name, in NumPy's order.
        else:
            variables[name] = lazy.transposed(array, range(array.ndim)[::-1])
    return variables


def write(path: Path, strips: Strips, description: Description) -> None:
    """Version 5, which the most tools read, unless the cube is too large for it."""
    writer = write_v5 if description.nbytes <= MAX_V5_BYTES else write_v73
    writer(path, strips, description)


def write_v5(path: Path, strips: Strips, description: Description) -> None:
    from scipy.io import savemat

    if description.nbytes > MAX_V5_BYTES:
        raise ValueError("MAT v5 holds at most 2 GB a variable; use the format 'mat7.3'")
    with replacing(path) as temporary, temporary.open("wb") as file:
        savemat(file, {**description.vectors, **description.texts})
        padding = -description.nbytes % 8
        file.write(_v5_array_header(description, padding))
        start = file.tell()
        _write_column_major(file, start, strips, description)
        file.seek(start + description.nbytes)
        file.write(bytes(padding))


def _v5_array_header(description: Description, padding: int) -> bytes:
    """Everything before the values of `cube`, as in MathWorks' "MAT-File Format", chapter 1."""
    matrix, int8, int32, uint32 = 14, 1, 5, 6
    array_class, value_type = (7, 7) if description.dtype.itemsize == 4 else (6, 9)
    fields = (
        struct.pack("=4I", uint32, 8, array_class, 0)
        + struct.pack("=5I4x", int32, 12, *description.shape)
        + struct.pack("=2I8s", int8, 4, b"cube")
        + struct.pack("=2I", value_type, description.nbytes)
    )
    return struct.pack("=2I", matrix, len(fields) + description.nbytes + padding) + fields


def _write_column_major(
    file: IO[bytes], start: int, strips: Strips, description: Description
) -> None:
    rows, itemsize = description.shape[0], description.dtype.itemsize
    for first, block in blocks(strips, description, description.rows_within(2 * BLOCK_BYTES)):
        if len(block) == rows:
            file.write(bands_first(block.swapaxes(0, 1)).data)
            continue
        for band in range(block.shape[2]):
            for column, run in enumerate(np.ascontiguousarray(block[:, :, band].T)):
                file.seek(start + ((band * block.shape[1] + column) * rows + first) * itemsize)
                file.write(run.data)


def write_v73(path: Path, strips: Strips, description: Description) -> None:
    rows = description.rows_within(BLOCK_BYTES)
    rows = math.ceil(description.shape[0] / math.ceil(description.shape[0] / rows))
    with replacing(path) as temporary:
        offsets = _lay_out_v73(temporary, description, rows)
        with temporary.open("r+b") as file:
            text = b"MATLAB 7.3 MAT-file, Platform: respectra, HDF5 schema 1.00 ."
            file.write(text.ljust(116) + bytes(8) + b"\x00\x02IM")
            for first, block in blocks(strips, description, rows):
                for band, plane in enumerate(bands_first(block.swapaxes(0, 1))):
                    file.seek(offsets[band, 0, first])
                    file.write(np.pad(plane, ((0, 0), (0, rows - len(block)))).data)


def _lay_out_v73(path: Path, description: Description, rows: int) -> dict[tuple[int, ...], int]:
    """Write all but the cube's values, and return where each chunk of those belongs."""
    offsets: dict[tuple[int, ...], int] = {}
    with hdf5.creating(path, userblock_size=512) as file:
        for name, vector in description.vectors.items():
            file[name] = vector[:, None]
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        for name, text in description.texts.items():
            file[name] = np.frombuffer(text.encode("utf-16-le"), "<u2")[:, None]
            file[name].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=np.int32(2))
        shape = description.shape[::-1]
        cube = hdf5.reserve(file, "cube", shape, description.dtype, chunks=(1, shape[1], rows))
        cube.attrs["MATLAB_class"] = np.bytes_("single" if cube.dtype.itemsize == 4 else "double")
        cube.id.chunk_iter(lambda chunk: offsets.update({chunk.chunk_offset: chunk.byte_offset}))
    return offsets
