"""Files as other programs write them, made without our own writers."""

import struct
import subprocess
import sys
import textwrap
import zlib

import h5py
import numpy as np
import pytest

from respectra.io import FileError

GRID = np.arange(400.0, 701.0, 10.0)
_ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13}


def cube(rows=5, columns=7, bands=31, dtype=np.float32):
    """Not square and without symmetry, so that any swap or flip shows."""
    return np.random.default_rng(0).uniform(0.05, 0.95, (rows, columns, bands)).astype(dtype)


def refused(match):
    return pytest.raises(FileError, match=match)


def save_envi(path, values, interleave="bil", extra="", data_suffix=".raw", offset=0, grid=GRID):
    axes = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}[interleave.lower()]
    path.with_suffix(data_suffix).write_bytes(bytes(offset) + values.transpose(axes).tobytes())
    rows, columns, bands = values.shape
    listed = "" if grid is None else f"wavelength = {{{', '.join(map(str, grid))}}}\n"
    path.write_text(
        f"ENVI\nsamples = {columns}\nlines = {rows}\nbands = {bands}\nheader offset = {offset}\n"
        f"data type = {_ENVI_TYPES[values.dtype.str[1:]]}\ninterleave = {interleave}\n"
        f"byte order = {int(values.dtype.str[0] == '>')}\n{listed}{extra}",
        encoding="utf-8",
    )
    return path


def save_mat73(path, **stored):
    """A MAT v7.3 file whose arrays h5py shows exactly as given."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in stored.items():
            file[name] = value
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def with_png_chunk(png, name, body, at=33):
    """`png` with one more chunk: by default just after the header, and at -12 after the pixels."""
    return bytes(png[:at]) + png_chunk(name, body) + bytes(png[at:])


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    return path


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
