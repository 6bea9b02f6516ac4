"""Models for a camera whose sensitivities are unknown, from a photograph of a chart."""

from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.methods.for_camera import DEFAULT_NOISE, CameraModel, bundled_prior, from_prior
from respectra.optics.camera import Camera
from respectra.optics.encodings import decode
from respectra.optics.resampling import DEFAULT_WAVELENGTHS, checked_wavelengths, resampling_matrix
from respectra.optics.standards import colour_checker
from respectra.solvers.chart_camera import estimate_sensitivities

_LEAST_PATCHES, _MOST_PATCHES = 12, 5000
# No real camera leaves the patches this far from its own estimate of them, on average.
_LARGEST_MISS = 0.08


def for_chart(
    rgb: Any,
    reflectances: Any = None,
    wavelengths: Any = None,
    *,
    encoding: str | None = None,
    random_state: int | None = 0,
    threads: int | None = None,
) -> CameraModel:
    """A reflectance model at 400:10:700 nm for the camera and light that photographed a chart.

    `rgb` (patches, channels) or (rows, columns, channels) holds each patch's mean value, decoded
    as in `predict`. With `encoding="srgb"`, the model takes sRGB images. The chart's exposure and
    white balance become the model's.

    The chart is a 24-patch ColorChecker, row by row from dark skin to black, unless `reflectances`
    (patches, bands) and their `wavelengths` describe another. The model's `camera` is the estimate.
    """
    colours = decode(rgb, encoding)
    colours = checked_array(colours.reshape(-1, *colours.shape[-1:]), "rgb", (None, None))
    patches = _patches(reflectances, wavelengths)
    if len(colours) != len(patches):
        raise ValueError(
            f"the chart has {len(patches)} patches, but rgb has {len(colours)}; give one value for "
            "each, or pass this chart's reflectances"
        )
    if not colours.any(axis=0).all():
        raise ValueError("a channel is zero in every patch; drop it, or photograph the chart again")
    curves = estimate_sensitivities(DEFAULT_WAVELENGTHS, patches, colours)
    misses = np.abs(patches @ curves - colours).sum(axis=1) / np.abs(colours).sum(axis=1).clip(
        1e-30
    )
    if misses.mean() > _LARGEST_MISS:
        raise ValueError(
            f"no camera gives this chart these values (the best misses by {misses.mean():.0%}); "
            "check the patches' order, and pass encoding='srgb' if the values are not linear"
        )
    camera = Camera(DEFAULT_WAVELENGTHS, curves, srgb=encoding == "srgb" and curves.shape[1] == 3)
    noise = max(float(misses.mean()), DEFAULT_NOISE)
    random = np.random.default_rng(random_state)
    return from_prior(bundled_prior(), camera, True, noise, random, threads)


def _patches(reflectances: Any, wavelengths: Any) -> Array:
    if reflectances is None:
        wavelengths, reflectances = colour_checker()
    grid = DEFAULT_WAVELENGTHS if wavelengths is None else checked_wavelengths(wavelengths)
    patches = checked_array(reflectances, "reflectances", (None, len(grid)))
    if not _LEAST_PATCHES <= len(patches) <= _MOST_PATCHES:
        raise ValueError(
            f"a chart needs {_LEAST_PATCHES} to {_MOST_PATCHES:,} patches, not {len(patches):,}"
        )
    if not 0 < patches.mean() < 1.5:
        raise ValueError("reflectances must be fractions from 0 to 1; divide percentages by 100")
    return patches @ resampling_matrix(grid, DEFAULT_WAVELENGTHS)
