"""Prediction on arrays that are already on a GPU."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from respectra._core import thread_count
from respectra._types import Array
from respectra.optics.encodings import resolve_encoding
from respectra.runtime.cuda.devices import cupy_module
from respectra.runtime.cuda.launches import Launch
from respectra.runtime.program import Program
from respectra.runtime.requests import output_type, spectra_shape


def run(
    program: Program,
    pixels: Any,
    out: Any = None,
    threads: int | None = None,
    encoding: str | None = None,
    *,
    device: Any = None,
    dtype: Any = None,
    srgb: bool = False,
    level: float = 1.0,
    context: Any = None,
) -> Any:
    """`cpu.run` for a CuPy array. The work is queued on its device's current stream."""
    cupy = cupy_module()
    thread_count(threads)
    if device is not None and str(device) not in ("cuda", home := f"cuda:{pixels.device.id}"):
        raise ValueError(f"the pixels are on {home}, not {device}; move them, or leave device out")
    resolved = resolve_encoding(pixels.dtype, encoding, srgb)
    out = prepare_output(
        pixels, spectra_shape(pixels.shape, program.channels, program.bands), out, dtype
    )
    with pixels.device:
        if context is not None:
            context = cupy.asarray(context, np.float32, order="C")
        if count := math.prod(pixels.shape[:-1]):
            launch = Launch(program, count, pixels.dtype, resolved, level)
            launch.run(pixels, out, context, cupy.cuda.get_current_stream())
    return out


def prepare_output(pixels: Any, shape: tuple[int, ...], out: Any, dtype: Any) -> Any:
    """The caller's `out` once it is checked, or a new array on the pixels' device."""
    cupy = cupy_module()
    if out is None:
        with pixels.device:
            return cupy.empty(shape, output_type(shape, None, dtype))
    if not isinstance(out, cupy.ndarray):
        raise TypeError(
            f"out must be on the GPU like the pixels, not a {type(out).__module__} array"
        )
    output_type(shape, out, dtype)
    if not out.size:
        return out
    if out.device.id != pixels.device.id:
        raise ValueError(
            f"out is on cuda:{out.device.id} and the pixels on cuda:{pixels.device.id}; move one"
        )
    if any(length > 1 and not stride for length, stride in zip(shape, out.strides, strict=True)):
        raise ValueError("out is a broadcast view, and so read-only; pass a writable array")
    if np.may_share_memory(_addresses(out), _addresses(pixels), max_work=10_000):  # type: ignore[arg-type]
        raise ValueError("out overlaps the pixels, which it would overwrite; pass another array")
    return out


def _addresses(array: Any) -> Array:
    """A NumPy view for reasoning about addresses, which CuPy only does by bounds. Never read it."""
    interface = {
        "data": (array.data.ptr, True),
        "shape": array.shape,
        "strides": array.strides,
        "typestr": array.dtype.str,
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))
