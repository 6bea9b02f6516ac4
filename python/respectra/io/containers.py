"""One view of every file that holds named arrays: NumPy, MAT, HDF5 and Zarr."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from respectra._types import Array
from respectra.io import lazy, limits
from respectra.io.errors import FileError, listed, signature
from respectra.io.formats import hdf5, matlab, matlab5, numpy_files, zarr_stores
from respectra.io.wavelengths import is_wavelength_name, to_nanometres


@dataclass(frozen=True)
class Container:
    """Arrays that have not been read yet, named `group/array`, and `array@attribute`."""

    format: str
    arrays: dict[str, lazy.Sliceable]

    def numeric(self) -> dict[str, lazy.Sliceable]:
        """The arrays of real numbers, without the attributes."""
        return {k: v for k, v in self.arrays.items() if "@" not in k and v.dtype.kind in "fiu"}

    def find(self, *names: str) -> str | None:
        """The full name of the first of `names` that is here, in any group or letter case."""
        keys = (key for name in names for key in self.arrays if short_name(key) == name)
        return next(keys, None)

    def load(self, key: str, limit: int = limits.MAX_CURVE_VALUES) -> Array:
        array = self.arrays[key]
        limits.check_size(int(np.prod(array.shape, dtype=object)), limit, f"values in '{key}'")
        return np.array(array[...])

    def text(self, *names: str) -> str | None:
        key = self.find(*names)
        if key is None or self.arrays[key].dtype.kind not in "SU" or self.arrays[key].size != 1:
            return None
        value = self.load(key).item()
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def wavelength_keys(self) -> list[str]:
        """The numeric vectors whose names say that they are wavelengths."""
        return [
            key
            for key, array in self.arrays.items()
            if is_wavelength_name(short_name(key)) and array.dtype.kind in "fiu"
            if sum(length > 1 for length in array.shape) <= 1 and len(array.shape) > 0
        ]

    def wavelengths(self, key: str) -> Array | None:
        units = self.arrays.get(f"{key}@units")
        unit = self.text("wavelength_units") if units is None else str(units.astype(str))
        return to_nanometres(self.load(key), unit)

    def choose(self, name: str) -> str:
        """The full name of the array that the user asked for."""
        numeric = self.numeric()
        key = name.strip("/") if name.strip("/") in numeric else self.find(name.lower())
        if key is None or key not in numeric:
            raise FileError(f"it has no array '{name}'; it has {self.contents()}")
        return key

    def contents(self) -> str:
        return (
            listed(
                f"{key} {a.dtype.name} {tuple(a.shape)}"
                for key, a in self.arrays.items()
                if "@" not in key
            )
            or "none"
        )


def short_name(key: str) -> str:
    return key.replace("@", "/").rpartition("/")[2].lower()


def open_container(path: Path) -> Container | None:
    """The arrays in a file, or None if it is of some other kind."""
    if path.is_dir():
        is_store = zarr_stores.is_store(path)
        return Container("Zarr", zarr_stores.open_arrays(path)) if is_store else None
    head = signature(path)
    if head.startswith(b"\x93NUMPY"):
        return Container("NumPy", numpy_files.open_npy(path))
    if head.startswith(b"PK\x03\x04"):
        return Container("NumPy", numpy_files.open_npz(path))
    if head.startswith(b"MATLAB 5"):
        return Container("MAT v5", matlab5.open_arrays(path))
    named_mat = path.suffix.lower() == ".mat"
    if head.startswith((b"\x89HDF", b"MATLAB 7.3")) or (named_mat and not any(head)):
        arrays = hdf5.open_arrays(path)
        if named_mat or head.startswith(b"MATLAB"):
            return Container("MAT v7.3", matlab.from_hdf5(arrays))
        return Container("HDF5", arrays)
    return None
