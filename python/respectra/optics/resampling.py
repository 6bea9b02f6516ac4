"""Moving curves between wavelength grids."""

from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array

DEFAULT_WAVELENGTHS = checked_array(np.arange(400, 701, 10), "wavelengths", (None,))

# A curve this far below its peak at the end of its range counts as having fallen to zero.
_NEGLIGIBLE = 0.0101
# Grids that went through float32 or micrometres differ by up to this many nanometres.
_ROUNDING = 1e-3


def checked_wavelengths(wavelengths: Any, bands: int | None = None) -> Array:
    """A read-only float64 copy of a grid, which must be positive and rise strictly."""
    grid = checked_array(wavelengths, "wavelengths", (bands,))
    if grid[0] <= 0 or (np.diff(grid) <= 0).any():
        raise ValueError("wavelengths must be positive nanometres in rising order, with no repeats")
    return grid


def same_wavelengths(first: Array, second: Array) -> bool:
    """Whether two grids are equal to within rounding."""
    return first.shape == second.shape and bool(np.abs(first - second).max() <= _ROUNDING)


def interpolation_matrix(source: Any, target: Any) -> Array:
    """The (source, target) matrix of linear interpolation. Extrapolation is refused."""
    source = checked_wavelengths(source)
    target = checked_array(target, "wavelengths", (None,))
    if target.min() < source[0] - _ROUNDING or target.max() > source[-1] + _ROUNDING:
        raise ValueError(
            f"{target.min():g}-{target.max():g} nm reaches beyond the known "
            f"{source[0]:g}-{source[-1]:g} nm; choose wavelengths within that range"
        )
    position = np.interp(target, source, np.arange(len(source)))
    return np.maximum(1 - np.abs(np.arange(len(source))[:, None] - position), 0)


def resampling_matrix(source: Any, target: Any) -> Array:
    """The (source, target) matrix that takes `values @ matrix` to another grid, in the same units.

    A target band wider than the source's spacing is the curve's mean over that band, so that no
    narrow peak is missed. Any other is interpolated linearly. Extrapolation is refused.
    """
    source, target = checked_wavelengths(source), checked_wavelengths(target)
    matrix = interpolation_matrix(source, target)
    if len(source) < 2 or len(target) < 2:
        return matrix
    middles = (target[1:] + target[:-1]) / 2
    edges = np.r_[2 * target[0] - middles[0], middles, 2 * target[-1] - middles[-1]]
    wide = np.diff(edges) > 1.01 * np.interp(target, source, np.gradient(source))
    edges = np.clip(edges, source[0], source[-1])
    for band in np.flatnonzero(wide):
        low, high = edges[band : band + 2]
        knots = np.r_[low, source[(source > low) & (source < high)], high]
        matrix[:, band] = np.trapezoid(interpolation_matrix(source, knots), knots) / (high - low)
    return matrix


def resample_curves(source: Array, curves: Array, target: Any) -> Array:
    """Resample (source, curves) columns, continuing with zeros where all have fallen to zero."""
    target = checked_wavelengths(target)
    fallen = (np.abs(curves) <= _NEGLIGIBLE * np.abs(curves).max(axis=0)).all(axis=1)
    beyond = (fallen[0] & (target < source[0] - _ROUNDING)) | (
        fallen[-1] & (target > source[-1] + _ROUNDING)
    )
    resampled = np.zeros((len(target), curves.shape[1]))
    if not beyond.all():
        resampled[~beyond] = resampling_matrix(source, target[~beyond]).T @ curves
    return resampled
