"""Colour charts: the reflectances of their patches, or the values that a camera gave for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from respectra._types import Array, PathLike
from respectra.io import tables
from respectra.io.cameras import colour_of, rgb_of
from respectra.io.cells import split_rows
from respectra.io.containers import Container, open_container
from respectra.io.curves import read_curves
from respectra.io.errors import FileError, reading
from respectra.io.text import is_json, read_text
from respectra.io.wavelengths import is_band_numbering, is_wavelength_name, looks_like_wavelengths
from respectra.optics.camera import MOST_CHANNELS

_REFLECTANCE_ARRAYS = ("reflectances", "reflectance", "spectra", "data")
# Fluorescent patches pass 1 a little. A chart in percent has a patch far above this.
_BRIGHTEST_FRACTION = 4.0


@dataclass(frozen=True, eq=False)
class Chart:
    """The patches of a chart, in the file's order.

    Attributes:
        names: One a patch, empty where the file gives none.
        wavelengths: (bands,) in nanometres, or None if the file has only camera values.
        reflectances: (patches, bands) as fractions, or None.
        rgb: (patches, channels) camera values on the file's own scale, or None.
    """

    names: list[str]
    wavelengths: Array | None = None
    reflectances: Array | None = None
    rgb: Array | None = None


def read_chart(path: PathLike, *, wavelengths: ArrayLike | None = None) -> Chart:
    """Read a chart's reflectances, the camera's values for its patches, or both.

    Reads text tables with a patch a row or a column, CGATS, rawtoaces JSON, MAT, NumPy and HDF5.
    Reflectances in percent become fractions. `wavelengths` is for spectra that state none.
    """
    path = Path(path)
    with reading(path, "a chart"):
        container = open_container(path)
        if wavelengths is None:
            values = _values_in_text(path) if container is None else _values_in_arrays(container)
            if values is not None:
                return values
        sets = list(read_curves(path, wavelengths, _REFLECTANCE_ARRAYS).values())
        if len(sets) > 1:
            raise FileError("it holds several sets of spectra; call the chart's `reflectances`")
        [curves] = sets
        reflectances = curves.values.T / (100 if curves.values.max() > _BRIGHTEST_FRACTION else 1)
        if reflectances.max() > _BRIGHTEST_FRACTION:
            raise FileError(f"its values reach {curves.values.max():g}; give fractions or percent")
        rgb = _rgb_columns(curves.extras)
        if container is not None and (key := container.find("rgb")):
            rgb = _patch_rows(container.load(key))
        if rgb is not None and len(rgb) != len(reflectances):
            raise FileError(f"it has {len(reflectances)} spectra but {len(rgb)} colours")
    return Chart(curves.names, curves.wavelengths, reflectances, rgb)


def _rgb_columns(columns: dict[str, Array]) -> Array | None:
    # The b of CIELAB is not blue.
    named = [(colour_of(name), values) for name, values in columns.items() if "lab" not in name]
    return rgb_of([colour for colour, _ in named], [values for _, values in named])


def _values_in_text(path: Path) -> Chart | None:
    """A table of camera values without spectra, if the file is one."""
    text = read_text(path)
    if is_json(path, text):
        return None
    rows = split_rows(text)
    if any(tables.heading_wavelengths(row) for row in rows):
        return None
    header, body, columns = tables.numeric_block(rows)
    values = np.array([[row.require(column) for column in columns] for row in body])
    names = [header.text(column).lower() if header else "" for column in columns]
    if len(values) > 2 and is_band_numbering(values[:, 0]):
        values, names = values[:, 1:], names[1:]
    if any(map(is_wavelength_name, names)) or looks_like_wavelengths(values[:, :1].ravel()):
        return None
    rgb = _rgb_columns(dict(zip(names, values.T, strict=True)))
    if (
        rgb is None
        and any(names)
        and any(name in ("x", "l", "l*") or "lab_" in name for name in names)
    ):
        raise FileError("it holds CIE colours, not camera values; name the columns R, G and B")
    rgb = _patch_rows(values) if rgb is None else rgb
    patches = tables.labels(body, list(range(columns[-1])))
    return Chart(patches if len(patches) == len(rgb) else [""] * len(rgb), rgb=rgb)


def _values_in_arrays(container: Container) -> Chart | None:
    numeric = container.numeric()
    if len(numeric) != 1 or container.wavelength_keys():
        return None
    values = container.load(next(iter(numeric)))
    edges = (values[:, 0], values[0]) if values.ndim == 2 else ()
    if any(len(edge) > 4 and looks_like_wavelengths(edge.astype(float)) for edge in edges):
        return None
    rgb = _patch_rows(values)
    return Chart([""] * len(rgb), rgb=rgb)


def _patch_rows(values: Array) -> Array:
    """(patches, channels) from either axis order, or from a (rows, columns, channels) grid."""
    rgb = values.reshape(-1, values.shape[-1]).astype(np.float64)
    rgb = rgb.T if values.ndim == 2 and len(rgb) < rgb.shape[1] else rgb
    if not 0 < rgb.shape[1] <= MOST_CHANNELS // 2 or not np.isfinite(rgb).all():
        raise FileError(
            "it holds neither finite camera values nor spectra with wavelengths; add the "
            "wavelengths as the first row or column, or give them with wavelengths="
        )
    return rgb
