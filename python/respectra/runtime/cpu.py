"""The CPU executor."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.encodings import resolve_encoding
from respectra.runtime.program import Program
from respectra.runtime.requests import checked_level, output_type, spectra_shape


def run(
    program: Program,
    pixels: Any,
    out: Array | None = None,
    threads: int | None = None,
    encoding: str | None = None,
    *,
    dtype: Any = None,
    srgb: bool = False,
    level: float = 1.0,
    context: Array | None = None,
) -> Array:
    """(..., channels) to (..., bands), for any strides. `out` must not overlap `pixels`.

    `srgb` says that integers need no `encoding`. `context` (..., values) stands in for the output
    of a stage before the first.
    """
    pixels = np.asarray(pixels)
    resolved = resolve_encoding(pixels.dtype, encoding, srgb)
    shape = spectra_shape(pixels.shape, program.channels, program.bands)
    if pixels.dtype.itemsize > 8:
        pixels = pixels.astype(np.float64)
    out = prepare_output(pixels, shape, out, dtype)
    if context is not None:
        context = np.ascontiguousarray(context, np.float32)
    program.runner.run(pixels, out, threads, resolved == "srgb", checked_level(level), context)
    return out


def prepare_output(pixels: Array, shape: tuple[int, ...], out: Any, dtype: Any) -> Array:
    """The caller's `out` once it is checked, or a new array."""
    if out is None:
        return np.empty(shape, output_type(shape, None, dtype))
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array like the pixels, not {type(out).__name__}")
    output_type(shape, out, dtype)
    if not out.flags.writeable:
        raise ValueError("out is read-only; pass a writable array")
    # Bounds alone would refuse separate channels of one array; the exact test is capped in work.
    if np.may_share_memory(out, pixels, max_work=10_000):  # type: ignore[arg-type]
        raise ValueError("out overlaps the pixels, which it would overwrite; pass another array")
    return out
