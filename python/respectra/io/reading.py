"""Opens a cube in whatever format it has."""

from pathlib import Path

from numpy.typing import ArrayLike

from respectra._types import PathLike
from respectra.io import images, layouts
from respectra.io.containers import open_container
from respectra.io.cube import Cube
from respectra.io.errors import FileError, reading, signature
from respectra.io.formats import band_images, envi, numpy_files, tiff, zarr_stores
from respectra.io.stored import Stored

_TIFF_SUFFIXES = (".tif", ".tiff")
_CUBE_SUFFIXES = (".hdr", ".mat", ".npy", ".npz", ".h5", ".hdf5", ".he5", ".nc")


def read_cube(
    path: PathLike,
    *,
    variable: str | None = None,
    wavelengths: ArrayLike | None = None,
    band_axis: int | None = None,
) -> Cube:
    """Read a spectral cube: ENVI, MAT, NumPy, TIFF, HDF5, Zarr or a folder of band images.

    The ICVL, NTIRE, Harvard, NUS and CAVE layouts are recognised, turned upright and scaled.
    A list of spectra, such as a NUS file, has one column: (pixels, 1, bands).

    Args:
        path: The file or folder. For ENVI, the header or the data file.
        variable: The array to read, in a file that holds several cubes.
        wavelengths: (bands,) in nanometres, for a file that states none. This labels the bands;
            `Cube.resample` moves them to another grid.
        band_axis: The axis of the stored array that holds the bands, where that is ambiguous.

    Raises:
        FileError: A `ValueError`, if the file is damaged, ambiguous or too large.
    """
    path = Path(path)
    if band_axis not in (None, *range(-3, 3)):
        raise ValueError(f"band_axis must be 0, 1 or 2, not {band_axis}")
    with reading(path, "a cube"):
        return _open(path, variable).to_cube(path, wavelengths, band_axis)


def _open(path: Path, variable: str | None) -> Stored:
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        return envi.read(path)
    if container := open_container(path):
        return layouts.find_cube(container, variable)
    if path.is_dir():
        return band_images.read(path)
    if signature(path).startswith(tiff.SIGNATURES):
        return tiff.read(path)
    may_be_envi = suffix in envi.DATA_SUFFIXES or not suffix[1:].isalpha()
    if may_be_envi and (header := envi.find_header(path)):
        return envi.read(header, path)
    if suffix in envi.DATA_SUFFIXES:
        raise FileError(f"its ENVI header is missing; put {path.stem}.hdr beside it")
    raise FileError(
        "it is not a spectral cube: expected ENVI, MAT, NumPy, TIFF, HDF5, Zarr "
        "or a folder of band images"
    )


def find_cubes(folder: PathLike) -> list[Path]:
    """The cubes directly inside a folder, sorted by name. A cube's own path gives just itself."""
    folder = Path(folder)
    if folder.is_file() or zarr_stores.is_store(folder):
        return [folder]
    entries = band_images.visible(folder)
    cubes = [path for path in entries if _is_cube(path)]
    if not cubes and not _holds_bands(folder):
        raise FileError(
            f"{folder}: the folder holds no cubes (ENVI, MAT, NumPy, TIFF, HDF5, Zarr "
            "or folders of band images)"
        )
    return cubes or [folder]


def _is_cube(path: Path) -> bool:
    if path.is_dir():
        return zarr_stores.is_store(path) or _holds_bands(path)
    suffix = path.suffix.lower()
    return suffix in _CUBE_SUFFIXES or (suffix in _TIFF_SUFFIXES and not _is_picture(path))


def _holds_bands(folder: Path) -> bool:
    inner, series = band_images.locate(folder)
    first = [next(iter(files.values())) for files in series.values()]
    has_cube_files = any(path.is_file() and _is_cube(path) for path in band_images.visible(inner))
    return len(first) == 1 and not has_cube_files and band_images.is_grey(first[0])


def is_photo(path: Path) -> bool:
    """Whether a file that could be either is a photo and not a cube."""
    suffix = path.suffix.lower()
    if suffix in _TIFF_SUFFIXES:
        return _is_picture(path)
    if suffix != ".npy":
        return suffix in images.SUFFIXES
    with reading(path, "an array"):
        arrays = numpy_files.open_npy(path)
    return len(arrays) == 1 and arrays["array"].shape[2:] == (3,)


def _is_picture(path: Path) -> bool:
    """Whether a TIFF is a grey or colour picture, not a stack of bands."""
    with reading(path, "a TIFF"), tiff.open_tiff(path) as file:
        series = file.series[0]
        if series.ndim == 2:
            return sum(other.shape == series.shape for other in file.series) == 1
        return series.axes in ("YXS", "SYX") and series.keyframe.photometric > 1
