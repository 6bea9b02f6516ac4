"""Finds the cube among a file's arrays, and knows the conventions of the public data sets."""

import numpy as np

from respectra._types import Array
from respectra.io import lazy, limits
from respectra.io.containers import Container, short_name
from respectra.io.description import AXES, PROVENANCE
from respectra.io.errors import FileError, listed
from respectra.io.stored import USUAL_BANDS, Stored, full_scale
from respectra.io.wavelengths import is_wavelength_name
from respectra.optics.resampling import DEFAULT_WAVELENGTHS

_ICVL_FULL_SCALE = 4095.0


def find_cube(container: Container, variable: str | None) -> Stored:
    key = _cube_key(container) if variable is None else container.choose(variable)
    values = container.arrays[key]
    name = short_name(key)
    if len(values.shape) == 2:
        values = lazy.with_new_axis(values, 1)
    if len(values.shape) != 3:
        raise FileError(f"'{key}' has shape {values.shape}, not (rows, columns, bands)")
    stored = Stored(values, container.format, wavelengths=_wavelengths(container, values.shape))
    _read_facts(container, key, stored)
    if container.format == "NumPy":
        stored.divisor = full_scale(values.dtype)
    if name == "rad" and container.format == "MAT v7.3" and container.find("bands"):
        stored.values = lazy.flipped(lazy.transposed(values, (1, 0, 2)), 0)
        stored.divisor = _ICVL_FULL_SCALE
        _name_layout(stored, "ICVL", None)
    elif name == "ref" and (labels := container.find("lbl")):
        stored.mask = container.load(labels, limits.MAX_PHOTO_PIXELS) != 0
        _name_layout(stored, "Harvard", DEFAULT_WAVELENGTHS + 20)
    elif name == "tensor" and container.find("illumination"):
        _name_layout(stored, "NUS", DEFAULT_WAVELENGTHS)
    return stored


def _cube_key(container: Container) -> str:
    numeric = container.numeric()
    volumes = [key for key, array in numeric.items() if len(array.shape) == 3]
    spectral = [key for key in volumes if numeric[key].shape[2] not in (3, 4)] or volumes
    spectral = [key for key in spectral if short_name(key) != "rgb"] or spectral
    named = [key for key in numeric if short_name(key) == "cube"]
    lists = [key for key in numeric if short_name(key) in ("tensor", "spectra")]
    candidates = named or spectral or lists
    if not candidates:
        raise FileError(
            f"it holds no three-dimensional array, only {container.contents()}; to read a list "
            "of spectra, name it with variable= (--variable on the command line)"
        )
    if len(candidates) > 1:
        raise FileError(
            f"it holds several cubes ({listed(candidates)}); "
            "choose one with variable= (--variable on the command line)"
        )
    return candidates[0]


def _wavelengths(container: Container, shape: tuple[int, ...]) -> Array | None:
    # A single number called `bands` is a count, unless there is one band.
    keys = [k for k in container.wavelength_keys() if container.arrays[k].size > 1 or shape[2] == 1]
    keys = [key for key in keys if container.arrays[key].size in shape] or keys
    grids = {key: grid for key in keys if (grid := container.wavelengths(key)) is not None}
    first = next(iter(grids.values()), None)
    if any(not np.array_equal(grid, first) for grid in grids.values()):  # type: ignore[arg-type]
        raise FileError(f"its wavelengths disagree ({listed(grids)}); remove the wrong ones")
    return first


def _read_facts(container: Container, key: str, stored: Stored) -> None:
    for name in PROVENANCE:
        if text := container.text(name):
            stored.facts[name] = text
    if short_name(key) in ("reflectance", "reflectances", "radiance", "radiances"):
        stored.facts.setdefault("quantity", short_name(key).removesuffix("s"))
    for name in ("illumination", "norm_factor"):
        if (found := container.find(name)) and container.arrays[found].dtype.kind in "fiu":
            stored.facts[name] = container.load(found).squeeze().tolist()
    # NetCDF's conventions, which xarray also follows in Zarr.
    attribute = {
        k.partition("@")[2]: v for k, v in container.arrays.items() if k.startswith(f"{key}@")
    }
    stored.gain = attribute.get("scale_factor", 1.0)
    stored.offset = attribute.get("add_offset", 0.0)
    if (fill := attribute.get("_FillValue")) is not None and fill.dtype.kind in "fiu":
        stored.ignore = float(fill.item())
    names = AXES.split(", ") if container.text("dimensions") == AXES else ()
    axes = [is_wavelength_name(str(name)) for name in attribute.get("_ARRAY_DIMENSIONS", names)]
    if len(axes) == 3 and sum(axes) == 1:
        stored.band_axis, stored.axis_is_certain = axes.index(True), True


def _name_layout(stored: Stored, name: str, implied: Array | None) -> None:
    stored.format = f"{name} ({stored.format})"
    stored.facts.setdefault("quantity", "radiance")
    if stored.wavelengths is None and stored.values.shape[2] == USUAL_BANDS:
        stored.wavelengths = implied
