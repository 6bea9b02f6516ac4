"""ENVI: a text header beside a file of raw values."""

import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra._types import Array
from respectra.io import limits
from respectra.io.description import PROVENANCE, Description, Strips, set_aside, write_bytes
from respectra.io.errors import FileError, listed
from respectra.io.stored import Stored, mapped_file
from respectra.io.text import read_text
from respectra.io.wavelengths import to_nanometres

DATA_SUFFIXES = (".img", ".raw", ".dat", ".bil", ".bip", ".bsq", ".bin", ".hyspex", ".envi")
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
#: The stored order of (rows, columns, bands).
_INTERLEAVES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
_LAYOUT_FIELDS = ("samples", "lines", "bands", "data type", "interleave", "byte order")


class Header(dict[str, str]):
    """The fields of a header, by their names in lower case."""

    def integer(self, name: str, default: int | None = None) -> int:
        if not self.get(name) and default is not None:
            return default
        match = re.fullmatch(r"\+?([0-9]{1,20})(\.0*)?", self.get(name, ""))
        if not match:
            found = f"gives '{name} = {self[name][:40]}'" if name in self else f"lacks '{name}'"
            raise FileError(f"the header {found}; it needs a whole number there")
        return int(match[1])

    def numbers(self, name: str, count: int) -> Array | None:
        if not self.get(name):
            return None
        try:
            values = np.array([float(item) for item in self[name].replace(",", " ").split()])
        except ValueError:
            raise FileError(f"'{name}' in the header must hold only numbers") from None
        if len(values) != count:
            raise FileError(f"the header lists {len(values)} values of '{name}', not {count}")
        return values


def parse_header(text: str) -> Header:
    lines = (line for line in map(str.strip, text.splitlines()) if line and line[0] != ";")
    if not next(lines, "").upper().startswith("ENVI"):
        raise FileError("it is not an ENVI header, whose first line is 'ENVI'")
    header = Header()
    for line in lines:
        name, _, value = (part.strip() for part in line.partition("="))
        name = " ".join(name.lower().split())
        if value.startswith("{"):
            value = _braced(name, value, lines)
        elif name.startswith("{") and header and not header[previous := next(reversed(header))]:
            name, value = previous, _braced(previous, line, lines)
        else:
            value = value.partition(";")[0].strip()
        if name in _LAYOUT_FIELDS and header.get(name, value).lower() != value.lower():
            raise FileError(f"the header gives '{name}' twice, with different values")
        header[name] = value
    return header


def _braced(name: str, first: str, lines: Any) -> str:
    parts = [first[1:]]
    while "}" not in parts[-1]:
        line = next(lines, None)
        if line is None:
            raise FileError(f"the header is cut short: '{name[:40]}' has no closing brace")
        parts.append(line)
    return " ".join(parts).rpartition("}")[0].strip()


def find_header(data: Path) -> Path | None:
    """The header of a data file: scene.raw.hdr or scene.hdr."""
    names = (stem + suffix for stem in (data.name, data.stem) for suffix in (".hdr", ".HDR"))
    return next((path for name in names if (path := data.parent / name).is_file()), None)


def _find_data(path: Path, header: Header) -> Path:
    names = {(path.stem + suffix).lower() for suffix in ("", *DATA_SUFFIXES)}
    found = sorted(f for f in path.parent.iterdir() if f.name.lower() in names and f.is_file())
    found = [file for file in found if file.name.startswith(path.stem)] or found
    found = [file for file in found if file.name == header.get("data file")] or found
    if not found:
        raise FileError(f"its data file is missing; put {path.stem}.img, .raw or .dat beside it")
    if len(found) > 1:
        raise FileError(
            f"its data could be {listed(file.name for file in found)}; open the one you mean"
        )
    return found[0]


def read(header_path: Path, data_path: Path | None = None) -> Stored:
    header = parse_header(read_text(header_path))
    shape = (header.integer("lines"), header.integer("samples"), header.integer("bands"))
    limits.check_cube(shape)
    values = _map_values(header, shape, data_path or _find_data(header_path, header))
    stored = Stored(values, f"ENVI {header.get('interleave', 'bsq').upper()}", 2, True)
    stored.wavelengths = _wavelengths(header, shape[2])
    stored.facts = {name: header[name] for name in PROVENANCE if name in header}
    _read_calibration(header, stored)
    if (light := header.numbers("illumination", shape[2])) is not None:
        stored.facts["illumination"] = light
    if (good := header.numbers("bbl", shape[2])) is not None and not good.all():
        stored.facts["bad_bands"] = np.flatnonzero(good == 0).tolist()
    return stored


def _map_values(header: Header, shape: tuple[int, int, int], data: Path) -> Array:
    code, byte_order = header.integer("data type"), header.integer("byte order", 0)
    order = _INTERLEAVES.get(header.get("interleave", "bsq" if shape[2] == 1 else "").lower())
    if code not in _TYPES:
        raise FileError(f"'data type = {code}' is not one of the real types {listed(_TYPES)}")
    if byte_order > 1:
        raise FileError("'byte order' must be 0 (little-endian) or 1 (big-endian)")
    if order is None:
        raise FileError("the header needs 'interleave = bil', 'bip' or 'bsq'")
    if header.integer("file compression", 0):
        raise FileError("its data is compressed; unpack it and remove 'file compression'")
    if any(re.search("[1-9]", header.get(f"{k} frame offsets", "")) for k in ("major", "minor")):
        raise FileError("its data has frame offsets; export it without them")
    offset = header.integer("header offset", 0)
    dtype = np.dtype("<>"[byte_order] + _TYPES[code])
    values = mapped_file(data, dtype, tuple(shape[axis] for axis in order), offset)
    surplus = data.stat().st_size - offset - values.nbytes
    # Padding is harmless, but a whole row or band too many means that the header is wrong.
    if surplus >= max(512, values.nbytes // max(shape[0], shape[2])):
        raise FileError(
            f"{data.name} is {surplus:,} bytes longer than the header describes; check its "
            "samples, lines, bands, data type and header offset"
        )
    values = values.transpose(np.argsort(order))
    if not header.get("byte order") and _looks_swapped(values):
        raise FileError(
            "the header states no byte order and the data looks big-endian; "
            "add 'byte order = 1' to it (or 0 for little-endian)"
        )
    return values


def _looks_swapped(values: Array) -> bool:
    """Whether spectra are far smoother with their bytes reversed."""

    def roughness(spectra: Array) -> float:
        with np.errstate(all="ignore"):
            floats = spectra.astype(np.float64)
            steps = np.abs(np.diff(floats)) / (np.abs(floats[:, 1:]) + np.abs(floats[:, :-1]))
        return float(np.nan_to_num(steps, nan=0, posinf=1).sum())

    rows, columns = (np.linspace(0, length - 1, 16).astype(int) for length in values.shape[:2])
    sample = np.array(values[rows, columns])
    return 3 * roughness(sample.byteswap()) < roughness(sample)


def _wavelengths(header: Header, bands: int) -> Array | None:
    for name in ("wavelength", "wavelengths"):
        if (values := header.numbers(name, bands)) is not None:
            return to_nanometres(values, header.get("wavelength units"))
    # GDAL keeps wavelengths only as band names.
    pattern = r"(?<![\d.])(\d+(?:\.\d*)?) ?(nanometers|micrometers|nm)\b"
    named = re.findall(pattern, header.get("band names", "").lower())
    if len(named) == bands:
        return to_nanometres([float(value) for value, _ in named], named[0][1])
    return None


def _read_calibration(header: Header, stored: Stored) -> None:
    bands = stored.values.shape[2]
    prefix = "data reflectance" if header.get("data reflectance gain values") else "data"
    if (gain := header.numbers(f"{prefix} gain values", bands)) is not None:
        stored.gain = gain
    if (offset := header.numbers(f"{prefix} offset values", bands)) is not None:
        stored.offset = offset
    if (scale := header.numbers("reflectance scale factor", 1)) is not None:
        if not 0 < scale[0] < np.inf:
            raise FileError("'reflectance scale factor' must be a positive number")
        stored.divisor = scale[0]
    if scale is not None or prefix != "data":
        stored.facts.setdefault("quantity", "reflectance")
    if (ignore := header.numbers("data ignore value", 1)) is not None:
        stored.ignore = float(ignore[0])


def files(path: Path) -> tuple[Path, Path]:
    """The header and the data file that writing to `path` makes."""
    if path.suffix.lower() in DATA_SUFFIXES:
        return path.with_suffix(".hdr"), path
    if path.suffix.lower() != ".hdr":
        return path.with_name(path.name + ".hdr"), path
    if Path(path.stem).suffix.lower() in DATA_SUFFIXES:
        return path, path.with_suffix("")
    return path, path.with_suffix(".img")


def write(path: Path, strips: Strips, description: Description) -> None:
    header_path, data_path = files(path)
    # Neither file is replaced until both are complete.
    with replacing(header_path) as header, replacing(data_path) as data:
        header.write_text(_format_header(description, data_path.name), encoding="utf-8")
        with data.open("wb") as file:
            set_aside(file, description.nbytes)
            write_bytes(file, strips)


def _format_header(description: Description, data_name: str) -> str:
    rows, columns, bands = description.shape
    fields: dict[str, object] = {
        "samples": columns,
        "lines": rows,
        "bands": bands,
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": 4 if description.dtype.itemsize == 4 else 5,
        "interleave": "bip",
        "byte order": int(not np.little_endian),
        "data file": _plain(data_name),
    }
    fields |= {name: _plain(text) for name, text in description.texts.items() if name in PROVENANCE}
    if (grid := description.vectors.get("bands")) is not None:
        shown = [int(np.abs(grid - colour).argmin()) + 1 for colour in (610, 550, 460)]
        fields["default bands"] = _in_braces(shown)
        fields["wavelength units"] = "Nanometers"
        fields["wavelength"] = _in_braces(grid.tolist())
    if (light := description.vectors.get("illumination")) is not None:
        fields["illumination"] = _in_braces(light.tolist())
    return "ENVI\n" + "".join(f"{name} = {value}\n" for name, value in fields.items())


def _plain(text: str) -> str:
    """Text that cannot open a list, start a comment or add a field."""
    return " ".join(text.translate(str.maketrans("{};=", "(),:")).split())


def _in_braces(values: list[Any]) -> str:
    return "{" + textwrap.fill(", ".join(map(str, values)), 78, subsequent_indent=" ") + "}"
