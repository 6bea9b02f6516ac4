"""Writes a cube in strips, so that it never has to fit in memory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from respectra._types import Array, PathLike, Quantity
from respectra.io import lazy
from respectra.io.cube import Cube
from respectra.io.description import AXES, Description, Strips
from respectra.io.errors import FileError, listed
from respectra.io.formats import band_images, envi, hdf5, matlab, numpy_files, tiff, zarr_stores
from respectra.io.wavelengths import to_nanometres

Writer = Callable[[Path, Strips, Description], None]

#: Each format's writer and its suffixes, of which the first is the usual one.
FORMATS: dict[str, tuple[Writer, tuple[str, ...]]] = {
    "envi": (envi.write, (".hdr", ".img", ".raw", ".dat", ".bip")),
    "npy": (numpy_files.write_npy, (".npy",)),
    "npz": (numpy_files.write_npz, (".npz",)),
    "mat": (matlab.write, (".mat",)),
    "mat5": (matlab.write_v5, (".mat",)),
    "mat7.3": (matlab.write_v73, (".mat",)),
    "tiff": (tiff.write, (".tif", ".tiff")),
    "hdf5": (hdf5.write, (".h5", ".hdf5")),
    "zarr": (zarr_stores.write, (".zarr",)),
    "png": (band_images.write, ("",)),
}
_WITHOUT_FLOAT16 = ("envi", "mat", "mat5", "mat7.3")


def format_of(path: Path, format: str | None = None) -> str:
    """The name of the format that was asked for, or else of the one that the suffix implies."""
    if format is not None:
        if format not in FORMATS:
            raise ValueError(f"there is no format '{format}'; choose from {listed(FORMATS)}")
        return format
    for name, (_, suffixes) in FORMATS.items():
        if path.suffix.lower() in suffixes:
            return name
    raise ValueError(
        f"{path}: cannot write a cube as '{path.suffix}'; use .hdr (ENVI), .npy, .npz, .mat, "
        ".tif, .h5 or .zarr, or a folder name without a suffix for PNG bands"
    )


def files_written(path: Path, format: str | None = None) -> tuple[Path, ...]:
    """Everything that writing a cube to `path` would replace."""
    return envi.files(path) if format_of(path, format) == "envi" else (path,)


def write_cube(
    path: PathLike,
    spectra: Cube | ArrayLike,
    wavelengths: ArrayLike | None = None,
    *,
    quantity: Quantity | None = None,
    camera: Any = None,
    model: Any = None,
    format: str | None = None,
) -> None:
    """Write a cube with its description. If that fails, any earlier file stays whole.

    Args:
        path: Its suffix picks the format: .hdr (ENVI), .npy, .npz, .mat, .tif, .h5, .zarr, or
            none for a folder of 16-bit PNG bands.
        spectra: A `Cube`, or (rows, columns, bands) in memory or on disk. Floats keep their type,
            but ENVI and MAT widen float16; integers become floats of the same value. Pixels
            outside a cube's mask are written as NaN.
        wavelengths: (bands,) in nanometres.
        quantity: "reflectance" or "radiance".
        camera: The `Camera` that saw the scene, or its name.
        model: The model that made the cube, or its name. A model supplies the wavelengths,
            quantity and camera that are not given.
        format: Overrides the suffix: "envi", "npy", "npz", "mat", "mat5", "mat7.3", "tiff",
            "hdf5", "zarr" or "png". "mat" is version 5 up to its limit of 2 GB, then 7.3.
    """
    if not isinstance(spectra, Cube):
        spectra = Cube(spectra if hasattr(spectra, "dtype") else np.asarray(spectra))
    if not isinstance(spectra.data.dtype, np.dtype):
        spectra = Cube(np.asarray(spectra.data))
    cube = spectra

    def strips() -> Iterator[Array]:
        for rows in lazy.row_slices(cube.data):
            strip = np.asarray(cube.data[rows])
            yield strip if cube.mask is None else np.where(cube.mask[rows, :, None], strip, np.nan)

    write_strips(
        path,
        strips(),
        cube.shape,
        cube.wavelengths if wavelengths is None else wavelengths,
        dtype=cube.data.dtype,
        quantity=quantity or cube.quantity,
        camera=camera or cube.metadata.get("camera"),
        model=model or cube.metadata.get("model"),
        illumination=cube.illumination,
        format=format,
    )


def write_strips(
    path: PathLike,
    strips: Strips,
    shape: tuple[int, ...],
    wavelengths: ArrayLike | None = None,
    *,
    dtype: DTypeLike = np.float32,
    quantity: Quantity | None = None,
    camera: Any = None,
    model: Any = None,
    illumination: ArrayLike | None = None,
    format: str | None = None,
) -> None:
    """Like `write_cube`, from consecutive (some rows, columns, bands) strips of a cube.

    `shape` and `dtype` are the whole cube's. Each strip is used before the next is taken, so
    the producer may reuse one buffer, as `model.predict_strips` does.
    """
    path = Path(path)
    format = format_of(path, format)
    if len(shape) != 3 or min(shape) < 1:
        raise ValueError(f"a cube's shape is (rows, columns, bands), not {tuple(shape)}")
    rows, columns, bands = map(int, shape)
    grid = getattr(model, "wavelengths", None) if wavelengths is None else wavelengths
    description = Description(
        shape=(rows, columns, bands),
        dtype=_stored_type(np.dtype(dtype), format),
        vectors=_vectors(bands, grid, illumination),
        texts=_texts(grid is not None, quantity, camera, model),
    )
    try:
        FORMATS[format][0](path, _checked(strips, description), description)
    except OSError as error:
        # A full disk names no file, and a read-only folder names the temporary one.
        if error.errno and (error.filename is None or not Path(error.filename).exists()):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def _stored_type(dtype: np.dtype[Any], format: str) -> np.dtype[Any]:
    if dtype.kind not in "fiu" or dtype.itemsize > 8:
        raise TypeError(f"spectra must be real numbers of up to 64 bits, not {dtype}")
    smallest = np.float16 if dtype.kind == "f" and format not in _WITHOUT_FLOAT16 else np.float32
    return np.result_type(dtype, smallest).newbyteorder("=")


def _vectors(bands: int, grid: ArrayLike | None, light: ArrayLike | None) -> dict[str, Array]:
    vectors = {}
    for name, label, given in (("bands", "wavelengths", grid), ("illumination", "powers", light)):
        if given is not None:
            vectors[name] = np.asarray(given, dtype=np.float64).ravel()
            if len(vectors[name]) != bands:
                raise ValueError(f"the cube has {bands} bands but {len(vectors[name])} {label}")
    try:
        to_nanometres(vectors.get("bands", ()), "nm")
    except FileError as error:
        raise ValueError(f"cannot write the cube: {error}") from None
    return vectors


def _texts(has_grid: bool, quantity: str | None, camera: Any, model: Any) -> dict[str, str]:
    quantity = quantity or getattr(model, "quantity", None)
    if quantity not in (None, "reflectance", "radiance"):
        raise ValueError(f"quantity must be 'reflectance' or 'radiance', not {quantity!r}")
    camera = camera or getattr(model, "camera", None)
    texts = {
        "dimensions": AXES,
        "wavelength_units": "nm" if has_grid else None,
        "quantity": quantity,
        "camera": camera if isinstance(camera, str | None) else camera.name or "unnamed",
        "model": model if isinstance(model, str | None) else type(model).__name__,
    }
    return {name: text for name, text in texts.items() if text}


def _checked(strips: Strips, description: Description) -> Iterator[Array]:
    """The strips in the stored type. Raises unless they add up to the stated shape."""
    remaining = description.shape[0]
    for strip in strips:
        if strip.shape[1:] != description.shape[1:] or len(strip) > remaining:
            raise ValueError(f"a strip of {strip.shape} does not fit a {description.shape} cube")
        remaining -= len(strip)
        if len(strip):
            yield strip.astype(description.dtype, copy=False)
    if remaining:
        raise ValueError(f"the strips end {remaining} rows short of a {description.shape} cube")
