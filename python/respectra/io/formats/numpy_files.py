"""NumPy's .npy and .npz. Nothing is ever unpickled."""

import json
import math
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from respectra._files import replacing
from respectra.io import lazy, limits
from respectra.io.description import Description, Strips, facts_from_json, set_aside, write_bytes
from respectra.io.errors import FileError
from respectra.io.stored import mapped_file


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape in the order stored, whether that order is reversed, and the type."""
    reader = (
        npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
    )
    shape, fortran, dtype = reader(file)
    limits.check_size(math.prod(shape), limits.MAX_CUBE_VALUES, "values")
    return shape[::-1] if fortran else shape, fortran, dtype


def _in_order(array: lazy.Sliceable, fortran: bool) -> lazy.Sliceable:
    return lazy.transposed(array, range(array.ndim)[::-1]) if fortran else array


def open_npy(path: Path) -> dict[str, lazy.Sliceable]:
    with path.open("rb") as file:
        shape, fortran, dtype = _read_header(file)
        if dtype.hasobject:
            raise FileError("it holds pickled objects, which are unsafe to load; save plain arrays")
        array = mapped_file(path, dtype, shape, file.tell())
        file.seek(array.nbytes, 1)
        facts = _read_trailer(file)
    return {"array": _in_order(array, fortran)} | {k: np.asarray(v) for k, v in facts.items()}


def _read_trailer(file: IO[bytes]) -> dict[str, Any]:
    """The description that `write_npy` saves after the cube, as a second array of JSON text."""
    if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        return {}
    file.seek(-len(npy.MAGIC_PREFIX), 1)
    shape, _, dtype = _read_header(file)
    if shape or dtype.kind != "S" or dtype.itemsize > limits.MAX_TEXT_BYTES:
        return {}
    return facts_from_json(json.loads(file.read(dtype.itemsize)))


def open_npz(path: Path) -> dict[str, lazy.Sliceable]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as file:
                    shape, fortran, dtype = _read_header(file)
                    start = file.tell()
                if not dtype.hasobject:
                    array = _member(path, member, start, shape, dtype)
                    arrays[member.filename.removesuffix(".npy")] = _in_order(array, fortran)
    if not arrays:
        raise FileError("the archive holds no NumPy arrays; unpack it, or export the data as CSV")
    return arrays


def _member(
    path: Path, member: zipfile.ZipInfo, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> lazy.Sliceable:
    size = math.prod(shape) * dtype.itemsize
    if member.file_size != start + size:
        raise FileError(f"{member.filename} is not the size that its header states")
    if member.compress_type == zipfile.ZIP_STORED and size > limits.EAGER_BYTES:
        with path.open("rb") as file:
            file.seek(member.header_offset)
            name_length, extra_length = struct.unpack("<26xHH", file.read(30))
            return mapped_file(path, dtype, shape, file.tell() + name_length + extra_length + start)

    def pieces() -> Iterator[bytes]:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            file.read(start)
            yield from iter(lambda: file.read(lazy.STRIP_BYTES), b"")

    return lazy.unpacked(shape, dtype, pieces)


def _write_array(file: IO[bytes], strips: Strips, description: Description) -> None:
    header = {"descr": description.dtype.str, "fortran_order": False, "shape": description.shape}
    npy.write_array_header_1_0(file, header)
    write_bytes(file, strips)


def write_npy(path: Path, strips: Strips, description: Description) -> None:
    # The format has no place for wavelengths, and a second file could be lost or go stale.
    # `np.load` stops at the end of the first array, so the description follows as another.
    with replacing(path) as temporary, temporary.open("wb") as file:
        set_aside(file, description.nbytes)
        _write_array(file, strips, description)
        npy.write_array(file, np.array(json.dumps(description.as_json()).encode()))


def write_npz(path: Path, strips: Strips, description: Description) -> None:
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        with archive.open("cube.npy", "w", force_zip64=True) as file:
            _write_array(file, strips, description)
        for name, value in {**description.vectors, **description.texts}.items():
            with archive.open(f"{name}.npy", "w") as file:
                npy.write_array(file, np.asarray(value))
