"""How far estimated spectra are from the truth.

Every function takes two real arrays of one shape, (..., bands), at face value. `mask` (...) is true
for the pixels to score. With `per_pixel`, the result is a map of shape (...), which is NaN where a
pixel is masked or left out.

A pixel whose *truth* is not finite is left out, and `compare` counts what was. An *estimate* that
is not finite is never left out: it makes the score NaN or infinite.

Definitions follow Y.-T. Lin, "A Practical Study on Recovering Spectra from RGB Images", 2023,
section 3.1.4.
"""

from typing import Any

import numpy as np

from respectra.evaluation.colour_difference import ciede2000
from respectra.evaluation.conventions import CONVENTIONS, scores
from respectra.runtime.errors import Errors, compare, decibels

__all__ = [
    "CONVENTIONS",
    "Errors",
    "angular_error",
    "ciede2000",
    "compare",
    "gfc",
    "mrae",
    "nrmsd",
    "psnr",
    "rmse",
    "scores",
]


def mrae(
    truth: Any,
    estimate: Any,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """The mean of |estimate - truth| / truth over entries whose truth is positive, as a fraction.

    >>> mrae([[1.0, 2.0, 0.0]], [[1.5, 2.0, 9.0]])
    0.25
    """
    return _measure("mrae", truth, estimate, mask, per_pixel, threads)


def rmse(
    truth: Any,
    estimate: Any,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """Each pixel's root-mean-square error, averaged over pixels. NTIRE's is in `scores`."""
    return _measure("rmse", truth, estimate, mask, per_pixel, threads)


def angular_error(
    truth: Any,
    estimate: Any,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """The mean angle between spectra, in degrees.

    A black truth is left out, and a black estimate of anything else is 90 degrees away.
    """
    return _measure("angular_error", truth, estimate, mask, per_pixel, threads)


def gfc(
    truth: Any,
    estimate: Any,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """The goodness-of-fit coefficient: the mean cosine of `angular_error`. 1 is best."""
    return _measure("gfc", truth, estimate, mask, per_pixel, threads)


def nrmsd(
    truth: Any,
    estimate: Any,
    *,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """Each pixel's RMSE over its true spectrum's mean, averaged, as a fraction.

    Pixels whose mean is not positive are left out. Jia et al., "From RGB to Spectrum for Natural
    Scenes via Manifold-based Mapping", ICCV 2017, section 4.1.
    """
    return _measure("nrmsd", truth, estimate, mask, per_pixel, threads)


def psnr(
    truth: Any,
    estimate: Any,
    *,
    peak: float | None = None,
    mask: Any = None,
    per_pixel: bool = False,
    threads: int | None = None,
) -> Any:
    """Peak signal-to-noise ratio in decibels, from the mean squared error of the whole image.

    `peak` is the largest possible value: by default 1, or the maximum of a uint8 or uint16 truth.
    """
    if peak is None:
        dtype = np.asarray(truth).dtype
        peak = np.iinfo(dtype).max if dtype.kind == "u" and dtype.itemsize <= 2 else 1
    return decibels(_measure("mse", truth, estimate, mask, per_pixel, threads), peak)


def _measure(
    name: str, truth: Any, estimate: Any, mask: Any, per_pixel: bool, threads: int | None
) -> Any:
    errors = compare(truth, estimate, [name], mask=mask, per_pixel=per_pixel, threads=threads)[name]
    return errors.map if per_pixel else errors.mean
