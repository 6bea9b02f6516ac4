"""A folder with one grey image a band, as the CAVE data set is distributed."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra._types import Array
from respectra.io import lazy
from respectra.io.decoders import decode
from respectra.io.description import Description, Strips, bands_first, facts_from_json
from respectra.io.errors import FileError, listed, reading
from respectra.io.stored import USUAL_BANDS, Stored
from respectra.io.text import parse_json, read_text
from respectra.io.wavelengths import is_band_numbering, to_nanometres
from respectra.optics.resampling import DEFAULT_WAVELENGTHS

_SIDECAR = "cube.json"
_REPLACEABLE = re.compile(r"band_\d+\.png|cube\.json|\.DS_Store|Thumbs\.db")
_BAND_NAME = re.compile(r"(.*?)(\d+(?:\.\d+)?)( ?nm)?\.(?:png|tiff?)", re.IGNORECASE)


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that macOS and unfinished writes leave."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def locate(folder: Path) -> tuple[Path, dict[str, dict[float, Path]]]:
    """The folder that holds the images, and its numbered series by the start of their names."""
    series: dict[str, dict[float, Path]] = defaultdict(dict)
    entries = visible(folder)
    for path in entries:
        if match := _BAND_NAME.fullmatch(path.name):
            series[match[1]][float(match[2])] = path
    if not (folder / _SIDECAR).is_file():
        series = {prefix: files for prefix, files in series.items() if len(files) > 1}
    inner = [path for path in entries if path.is_dir() and not path.is_symlink()]
    # Unpacking an archive often wraps its folder in another.
    return locate(inner[0]) if not series and len(inner) == 1 else (folder, series)


def read(folder: Path) -> Stored:
    folder, series = locate(folder)
    if not series:
        raise FileError("the folder holds no numbered band images, such as scene_ms_01.png")
    if len(series) > 1:
        raise FileError(f"it holds several series ({listed(series)}); give each its own folder")
    [(prefix, files)] = series.items()
    paths = [files[number] for number in sorted(files)]
    first = _read_band(paths[0])

    def planes() -> Iterator[Any]:
        for path in paths:
            plane = first if path == paths[0] else _read_band(path)
            if plane.shape != first.shape:
                raise FileError(f"{path.name} is {plane.shape}, but {paths[0].name} {first.shape}")
            yield plane.data

    values = lazy.unpacked((len(paths), *first.shape), np.float32, planes)
    stored = Stored(values, "band images", band_axis=0, axis_is_certain=True)
    stored.wavelengths = _named_wavelengths(np.array(sorted(files)), paths[0].stem)
    if (folder / _SIDECAR).is_file():
        _read_sidecar(parse_json(read_text(folder / _SIDECAR)), stored)
    elif prefix.lower().endswith("_ms_") and stored.wavelengths is None:
        if len(paths) != USUAL_BANDS:
            raise FileError(f"a CAVE scene has 31 band images, and this one has {len(paths)}")
        stored.format, stored.wavelengths = "CAVE", DEFAULT_WAVELENGTHS
        stored.facts["quantity"] = "reflectance"
    return stored


def is_grey(path: Path) -> bool:
    with reading(path, "an image"):
        return decode(path).is_grey()


def _read_band(path: Path) -> Array:
    with reading(path, "an image"):
        photo = decode(path)
        if not photo.is_grey():
            raise FileError("it is a colour image, and each band of a cube must be a grey one")
        return np.ascontiguousarray(photo.scaled(photo.pixels[..., 0]))


def _named_wavelengths(numbers: Array, stem: str) -> Array | None:
    if is_band_numbering(numbers):
        return None
    if stem.lower().endswith("nm") or (numbers[0] >= 300 and np.diff(numbers).min() > 1):
        return to_nanometres(numbers, "nm")
    missing = min(set(range(1, len(numbers) + 2)) - set(numbers))
    raise FileError(f"band image {missing} is missing; they must be numbered 1, 2, 3...")


def _read_sidecar(stated: dict[str, Any], stored: Stored) -> None:
    if stated.get("band_count", len(stored.values)) != len(stored.values):
        raise FileError(f"it has {len(stored.values)} of its {stated['band_count']} band images")
    stored.facts = facts_from_json(stated)
    stored.wavelengths = to_nanometres(stored.facts.pop("wavelengths", ()))
    stored.gain, stored.offset = float(stated.get("gain", 1)), float(stated.get("offset", 0))


def write(folder: Path, strips: Strips, description: Description) -> None:
    """16-bit PNGs in which 65535 stands for 1, or for more if the cube goes beyond 0 to 1."""
    import imagecodecs

    for path in folder.iterdir() if folder.is_dir() else ():
        if not (_REPLACEABLE.fullmatch(path.name) and path.is_file()):
            raise FileExistsError(
                f"{folder} holds other files, such as {path.name}; name a new one"
            )
    rows, columns, bands = description.shape
    with (
        replacing(folder, folder=True) as temporary,
        tempfile.TemporaryFile(dir=temporary.parent) as planes,
    ):
        low, high = _write_planes(planes, strips, description)
        temporary.mkdir()
        planes.seek(0)
        for band in range(1, bands + 1):
            plane = np.frombuffer(planes.read(4 * rows * columns), np.float32) - np.float32(low)
            plane *= 65535 / (high - low)
            levels = np.rint(plane, out=plane).astype(np.uint16).reshape(rows, columns)
            name = f"band_{band:0{max(2, len(str(bands)))}}.png"
            (temporary / name).write_bytes(imagecodecs.png_encode(levels, level=1))
        stated = {**description.as_json(), "band_count": bands, "gain": high - low, "offset": low}
        (temporary / _SIDECAR).write_text(json.dumps(stated, indent=1), encoding="utf-8")


def _write_planes(file: Any, strips: Strips, description: Description) -> tuple[float, float]:
    """Regroup the cube on disk, a band after another, and return a range that holds its values."""
    rows, columns, _ = description.shape
    low, high, first = 0.0, 1.0, 0
    for strip in strips:
        if not np.isfinite(strip).all():
            raise ValueError("PNG cannot hold the NaN or infinite values in this cube; use ENVI")
        low, high = min(low, float(strip.min())), max(high, float(strip.max()))
        for band, plane in enumerate(bands_first(strip.astype(np.float32, copy=False))):
            file.seek(4 * columns * (band * rows + first))
            file.write(plane.data)
        first += len(strip)
    return low, high
