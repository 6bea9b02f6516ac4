"""Checks on a call to `predict`, the same for every back end and array type."""

import math
from typing import Any

import numpy as np

_OUTPUT_TYPES = tuple(map(np.dtype, (np.float32, np.float64, np.float16)))


def spectra_shape(
    shape: tuple[int, ...], channels: int, bands: int, channel_axis: int = -1
) -> tuple[int, ...]:
    """The shape of the answer for pixels of this shape."""
    if not -len(shape) <= channel_axis < len(shape) or shape[channel_axis] != channels:
        where = "the last axis" if channel_axis == -1 else f"axis {channel_axis}"
        if channels in shape:
            remedy = f"if channels are on axis {shape.index(channels)}, pass it as channel_axis"
        elif shape[-1:] == (channels + 1,):
            remedy = "drop the alpha channel, or use a model for this camera"
        else:
            remedy = "use a model for this camera"
        raise ValueError(
            f"the model takes {channels} channels on {where}, but the pixels have shape "
            f"{tuple(shape)}; {remedy}"
        )
    answer = list(shape)
    answer[channel_axis] = bands
    return tuple(answer)


def output_type(shape: tuple[int, ...], out: Any, dtype: Any) -> np.dtype[Any]:
    """The type of an answer of this shape, after checking `out` and `dtype` against each other."""
    chosen = np.dtype(np.float32 if dtype is None else dtype)
    if out is not None:
        if tuple(out.shape) != shape:
            raise ValueError(f"out must have shape {shape}, not {tuple(out.shape)}")
        if dtype is not None and chosen != out.dtype:
            raise ValueError(f"dtype={chosen} contradicts out, which is {out.dtype}; pass only one")
        chosen = np.dtype(out.dtype)
    if chosen not in _OUTPUT_TYPES:
        raise TypeError(f"spectra can be float32, float64 or float16, not {chosen}")
    return chosen


def checked_level(level: float) -> float:
    """An image's overall brightness, as the kernels take it."""
    if not 0 < float(level) < math.inf:
        raise ValueError(f"level must be positive and finite, not {level}")
    return float(level)
