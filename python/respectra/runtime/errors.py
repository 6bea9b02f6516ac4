"""Errors between true and estimated spectra, from the fused kernels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._core import errors as kernels
from respectra._types import Array

METRICS = ("mrae", "mse", "rmse", "nrmsd", "angular_error", "gfc")

# Arrays that the kernels cannot read as they are go through copies of this many entries.
_STRIP_ENTRIES = 2**21


@dataclass
class Errors:
    """One metric over some pixels.

    MRAE counts entries and the others count pixels. `left_out` is how many of those the mask chose
    had a truth that gives the metric no meaning. `map` is each pixel's error, if it was asked for,
    and NaN where the pixel was masked or left out.
    """

    total: float = 0.0
    count: int = 0
    left_out: int = 0
    map: Array | None = None

    @property
    def mean(self) -> float:
        """The score. It is not finite if any scored pixel's estimate is not."""
        if not self.count:
            raise ValueError(
                "there is nothing to score: the truth is empty, masked, NaN or never positive"
            )
        return self.total / self.count


def compare(
    truth: Any,
    estimate: Any,
    metrics: Sequence[str] = METRICS,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> dict[str, Errors]:
    """Several metrics of two (..., bands) arrays, in one pass over memory.

    `mask` (...) is true for the pixels to score. `per_pixel` also fills each result's `map`.
    Two float32 arrays are compared in float32, and summed in float64; the rest use float64.
    """
    if unknown := [name for name in metrics if name not in METRICS]:
        raise ValueError(f"unknown metric {unknown[0]!r}; choose from {', '.join(METRICS)}")
    truth, estimate, mask = checked_pair(truth, estimate, mask)
    single = np.result_type(truth, estimate, np.float32) == np.float32
    dtype = np.float32 if single else np.float64
    kernel = kernels.compare_floats if single else kernels.compare_doubles
    leading, bands = truth.shape[:-1], truth.shape[-1]
    results = {
        METRICS.index(name): Errors(map=np.empty(leading, dtype) if per_pixel else None)
        for name in metrics
    }
    ready = all(array.dtype == dtype and array.flags.c_contiguous for array in (truth, estimate))
    for strip in [(...,)] if ready else _strips(truth.shape):
        totals = kernel(
            np.require(truth[strip], dtype, ("C", "A")).reshape(-1, bands),
            np.require(estimate[strip], dtype, ("C", "A")).reshape(-1, bands),
            None if mask is None else np.ascontiguousarray(mask[strip]),
            {
                key: None if found.map is None else found.map[strip]
                for key, found in results.items()
            },
            threads,
        )
        for key, (total, count) in totals.items():
            results[key].total += total
            results[key].count += int(count)
    chosen = math.prod(leading) if mask is None else int(np.count_nonzero(mask))
    for key, found in results.items():
        found.left_out = chosen * (bands if METRICS[key] == "mrae" else 1) - found.count
    return {METRICS[key]: found for key, found in results.items()}


def decibels(mean_square: Any, peak: float) -> Any:
    """The peak signal-to-noise ratio of a mean squared error, or of an array of them."""
    if not 0 < peak < math.inf:
        raise ValueError(f"peak must be positive and finite, not {peak}")
    with np.errstate(divide="ignore"):
        ratio = 20 * math.log10(peak) - 10 * np.log10(mean_square)
    return float(ratio) if isinstance(mean_square, float) else ratio


def checked_pair(truth: Any, estimate: Any, mask: Any) -> tuple[Array, Array, Array | None]:
    """Two real arrays of one shape (..., bands), and None or booleans of shape (...)."""
    if np.ma.is_masked(truth) or np.ma.is_masked(estimate):
        raise TypeError("masked arrays would be scored whole; pass plain arrays and mask=")
    truth, estimate = np.asarray(truth), np.asarray(estimate)
    if truth.dtype.kind not in "fiu" or estimate.dtype.kind not in "fiu":
        raise TypeError(f"spectra must be real numbers, not {truth.dtype} and {estimate.dtype}")
    if truth.shape != estimate.shape or not truth.ndim or not truth.shape[-1]:
        raise ValueError(
            f"the truth has shape {truth.shape} and the estimate {estimate.shape}; "
            "both must be the same (..., bands)"
        )
    if mask is not None:
        mask = np.asarray(mask)
        if mask.shape != truth.shape[:-1]:
            raise ValueError(
                f"the mask needs one value a pixel, shape {truth.shape[:-1]}, not {mask.shape}"
            )
        mask = mask.astype(bool, copy=False)
    return truth, estimate, mask


def _strips(shape: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    """Indices that cover an array in order, never cutting its last axis."""
    inner = math.prod(shape[1:])
    if len(shape) == 1 or not inner:
        yield (...,)
    elif len(shape) > 2 and inner > _STRIP_ENTRIES:
        for first in range(shape[0]):
            yield from ((first, *rest) for rest in _strips(shape[1:]))
    else:
        step = max(1, _STRIP_ENTRIES // inner)
        yield from ((slice(start, start + step),) for start in range(0, shape[0], step))
