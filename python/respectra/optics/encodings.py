"""Stored pixel values and the linear light they stand for."""

from functools import cache
from typing import Any

import numpy as np

from respectra._types import Array, Encoding

# Derived from the sRGB primaries and white point of IEC 61966-2-1. Apply as `rgb @ SRGB_TO_XYZ`.
_PRIMARIES = np.array([[0.64, 0.33, 0.03], [0.30, 0.60, 0.10], [0.15, 0.06, 0.79]])
_WHITE = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
SRGB_TO_XYZ = np.linalg.solve(_PRIMARIES.T, _WHITE)[:, None] * _PRIMARIES
XYZ_TO_SRGB = np.linalg.inv(SRGB_TO_XYZ)


def srgb_to_linear(encoded: Array) -> Array:
    """Undo the sRGB curve on floats, where 1 is white. Negative values follow its linear toe."""
    curve = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)


def linear_to_srgb(linear: Array) -> Array:
    """Apply the sRGB curve to floats, without clipping."""
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curve)


def resolve_encoding(dtype: Any, encoding: str | None, srgb: bool) -> Encoding:
    """How to read pixels of this type, given the user's choice and whether the model takes sRGB."""
    if encoding not in (None, "srgb", "linear"):
        raise ValueError(f"encoding must be 'srgb' or 'linear', not {encoding!r}")
    dtype = np.dtype(dtype)
    if dtype.kind != "f":
        if dtype.kind != "u" or dtype.itemsize > 2:
            raise TypeError(
                f"pixels of type {dtype} have no known scale; give floats in linear light, "
                "or uint8 or uint16"
            )
        if encoding is None and not srgb:
            raise ValueError(
                f"{dtype} pixels may be gamma-encoded or linear, and this is not an sRGB model; "
                "pass encoding='srgb' or encoding='linear'"
            )
        return "linear" if encoding == "linear" else "srgb"
    return "srgb" if encoding == "srgb" else "linear"


@cache
def decoding_table(bits: int, encoding: Encoding) -> Array:
    """The float32 linear value of every unsigned integer of this many bits."""
    scaled = np.arange(2**bits) / (2**bits - 1)
    table = (srgb_to_linear(scaled) if encoding == "srgb" else scaled).astype(np.float32)
    table.flags.writeable = False
    return table


def decode(pixels: Any, encoding: str | None = None, srgb: bool = False) -> Array:
    """Linear light as floats, read as `predict` reads them. Linear floats are not copied."""
    pixels = np.asarray(pixels)
    resolved = resolve_encoding(pixels.dtype, encoding, srgb)
    if pixels.dtype.kind == "u":
        return decoding_table(8 * pixels.dtype.itemsize, resolved)[pixels]
    if pixels.dtype.itemsize < 4:
        pixels = pixels.astype(np.float32)
    return srgb_to_linear(pixels) if resolved == "srgb" else pixels
