"""TIFF cubes: one page a band, or one page with a sample a band."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra._types import Array
from respectra.io import lazy, limits
from respectra.io.description import Description, Strips, facts_from_json, set_aside, write_bytes
from respectra.io.errors import FileError
from respectra.io.stored import USUAL_BANDS, Stored, full_scale, mapped_file
from respectra.io.wavelengths import is_wavelength_name, to_nanometres

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


@contextmanager
def open_tiff(path: Path) -> Iterator[Any]:
    """A `TiffFile` whose list of pages is known to end. tifffile would follow a loop for ever."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        seen = set()
        for page in tiff.pages:
            if page.offset in seen:
                raise FileError("its list of pages is damaged; get a new copy")
            seen.add(page.offset)
            limits.check_size(len(seen), limits.MAX_BANDS, "pages")
        yield tiff


def check_complete(tiff: Any, pages: Any) -> None:
    """Refuse a file that was cut short, of which tifffile would return the part that is left."""
    size = tiff.filehandle.size
    for page in pages:
        if page is not None and len(page.dataoffsets) < math.prod(page.keyframe.chunked):
            raise FileError("the file is too short for the size it states; get a complete copy")
        if page is None or not 0 < max(np.add(page.dataoffsets, page.databytecounts)) <= size:
            raise FileError("the file is cut short; get a complete copy")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise FileError("the file is cut short after some of its pages; get a complete copy")


def tiff_scale(page: Any) -> float:
    """The value that stands for 1: 4095 for 12-bit samples, say."""
    return 2.0**page.bitspersample - 1 if page.dtype.kind == "u" else full_scale(page.dtype)


def read(path: Path) -> Stored:
    with open_tiff(path) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        # A stack that was written a page at a time has a series for each page.
        alike = [s for s in tiff.series if (s.shape, s.dtype) == (series.shape, series.dtype)]
        separate = len(alike) > 1 and series.ndim == 2
        shape = (len(alike), *series.shape) if separate else tuple(series.shape)
        axes = "IYX" if separate else series.axes
        limits.check_size(int(np.prod(shape, dtype=object)), limits.MAX_CUBE_VALUES, "values")
        pages = [s.keyframe for s in alike] if separate else series.pages
        check_complete(tiff, pages)
        facts = _facts(tiff)
        if len(shape) != 3 or (page.photometric == 2 and len(pages) == 1 and not facts):
            raise FileError(f"it holds an image of shape {shape}, not a stack of spectral bands")
        if len(alike) > 1 and not separate:
            raise FileError(f"it holds {len(alike)} cubes; save each in its own file")
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        values: lazy.Sliceable
        if not separate and series.dataoffset is not None:
            values = mapped_file(path, dtype, shape, series.dataoffset)
        else:
            indices = [page.index for page in pages]
            values = lazy.unpacked(shape, series.dtype, lambda: _decode(path, indices))
        stored = Stored(values, "TIFF", divisor=tiff_scale(page), facts=facts)
        _find_bands(stored, axes, from_numpy=tiff.is_shaped and not separate)
        _read_gdal_tags(stored, page.tags)
    if "wavelengths" in facts:
        stored.wavelengths = to_nanometres(facts.pop("wavelengths"), facts.get("wavelength_units"))
    return stored


def _decode(path: Path, indices: list[int]) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        for index in indices:
            page = tiff.pages[index]
            whole: Array = page.asarray(out="memmap" if page.nbytes > limits.EAGER_BYTES else None)
            for rows in lazy.row_slices(whole):
                yield whole[rows].tobytes()


def _find_bands(stored: Stored, axes: str, from_numpy: bool) -> None:
    if "Y" in axes and "X" in axes and not axes.startswith("Q"):
        stored.band_axis = next(index for index, axis in enumerate(axes) if axis not in "YX")
        stored.axis_is_certain = True
        return
    # tifffile saves any 3-D array as pages along its first axis, whichever holds the bands.
    first, _, last = stored.values.shape
    stored.band_axis = 2 if from_numpy and last == USUAL_BANDS != first else 0
    stored.axis_is_certain = not from_numpy


def _facts(tiff: Any) -> dict[str, Any]:
    stated = (tiff.shaped_metadata or [{}])[0]
    facts = facts_from_json(stated)
    for name, value in stated.items():
        if is_wavelength_name(name) and isinstance(value, list):
            facts["wavelengths"] = value
    labels = (tiff.imagej_metadata or {}).get("Labels", [])
    named = [re.search(r"(?<![\d.])(\d+(?:\.\d+)?) ?nm\b", label) for label in labels]
    if named and all(named):
        facts["wavelengths"] = [float(match[1]) for match in named if match]
    return facts


def _read_gdal_tags(stored: Stored, tags: Any) -> None:
    text = tags.valueof(_GDAL_METADATA, "")
    bands = stored.values.shape[stored.band_axis]

    def per_band(name: str) -> list[float] | None:
        items = re.findall(rf'(?i)<Item name="{name}" sample="(\d+)"[^<>]*>([^<]*)<', text)
        values = {int(band): float(value) for band, value in items}
        return [values[band] for band in range(bands)] if len(values) == bands else None

    if wavelengths := per_band("wavelength"):
        stored.facts.setdefault("wavelengths", wavelengths)
    if gain := per_band("scale"):
        stored.gain, stored.offset, stored.divisor = gain, per_band("offset") or 0.0, 1.0
    if _GDAL_NODATA in tags:
        stored.ignore = float(tags.valueof(_GDAL_NODATA))


def write(path: Path, strips: Strips, description: Description) -> None:
    import tifffile

    stated = {"shape": description.shape, "axes": "YXS", **description.as_json()}
    items = "".join(
        f'<Item name="wavelength" sample="{band}">{wavelength}</Item>'
        for band, wavelength in enumerate(stated.get("wavelengths", ()))
    )
    with replacing(path) as temporary:
        with tifffile.TiffWriter(temporary, bigtiff=description.nbytes > 2**32 - 2**25) as tiff:
            placed = tiff.write(
                shape=description.shape if description.shape[2] > 1 else description.shape[:2],
                dtype=description.dtype,
                photometric="minisblack",
                planarconfig="contig" if description.shape[2] > 1 else None,
                rowsperstrip=description.rows_within(2**18),
                description=json.dumps(stated),
                metadata=None,
                software="respectra",
                extratags=[(_GDAL_METADATA, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>", True)],
                returnoffset=True,
            )
        assert placed is not None
        with temporary.open("r+b") as file:
            file.seek(placed[0])
            set_aside(file, description.nbytes)
            write_bytes(file, strips)
