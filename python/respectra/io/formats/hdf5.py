"""HDF5, which is also the container of NetCDF-4 and MAT v7.3."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra.io import lazy
from respectra.io.description import Description, Strips, set_aside, write_bytes
from respectra.io.errors import FileError


def attributes(owner: str, stated: Mapping[str, Any]) -> dict[str, lazy.Sliceable]:
    """Attributes that are numbers or text, as arrays named `owner@attribute`."""
    arrays = {}
    for name in stated:
        try:
            value = np.asarray(stated[name])
        except (OSError, TypeError, ValueError):
            continue  # A reference or a ragged list, which says nothing about spectra.
        if value.dtype.kind in "fiuSU":
            arrays[f"{owner}@{name}"] = value
    return arrays


def open_arrays(path: Path) -> dict[str, lazy.Sliceable]:
    import h5py

    file = h5py.File(path, "r")
    arrays = attributes("", file.attrs)

    def visit(name: str, node: Any) -> None:
        if name.startswith("#") or not isinstance(node, h5py.Dataset) or node.shape is None:
            return
        if node.external:
            raise FileError(f"'{name}' is kept in another file; copy it into this one")
        if h5py.check_string_dtype(node.dtype) and node.size == 1:
            arrays[name] = np.asarray(node.asstr(errors="replace")[()], dtype=str)
        else:
            arrays[name] = node
            arrays.update(attributes(name, node.attrs))

    file.visititems(visit)
    return arrays


class _PatientFile(io.FileIO):
    """Keeps a write error for later. The HDF5 library crashes at exit once it has met one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        remaining = memoryview(data).cast("B")
        try:
            while remaining:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
            return size or 0


@contextmanager
def creating(path: Path, **options: Any) -> Iterator[Any]:
    """A new file in which to lay out datasets."""
    import h5py

    with _PatientFile(path, "w+") as raw, h5py.File(raw, "w", **options) as file:
        yield file
    if raw.error:
        raise raw.error


def reserve(file: Any, name: str, shape: tuple[int, ...], dtype: Any, **options: Any) -> Any:
    """A dataset whose space is set aside, to be filled by ordinary writes after closing."""
    import h5py

    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return file.create_dataset(name, shape, dtype, dcpl=properties, fill_time="never", **options)


def write(path: Path, strips: Strips, description: Description) -> None:
    with replacing(path) as temporary:
        with creating(temporary) as file:
            file.update(description.vectors)
            file.attrs.update(description.texts)
            offset = reserve(file, "cube", description.shape, description.dtype).id.get_offset()
        with temporary.open("r+b") as raw:
            raw.seek(offset)
            set_aside(raw, description.nbytes)
            write_bytes(raw, strips)
