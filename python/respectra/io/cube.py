"""A spectral image and what its file says about it."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from respectra._types import Array, Quantity
from respectra.io import lazy, limits
from respectra.optics.resampling import checked_wavelengths, resampling_matrix, same_wavelengths


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """A spectral image.

    Attributes:
        data: (rows, columns, bands) float32 or float64, upright. Above 256 MiB it stays on disk,
            as a read-only memory map or `LazyArray`: slice it, or load it with `np.asarray`.
        wavelengths: (bands,) in nanometres, or None where nothing states them.
        quantity: "reflectance", "radiance", or None where nothing states it.
        mask: (rows, columns) bool, True for valid pixels, where the file has one.
        illumination: (bands,) spectrum of the scene's light, where the file has one.
        metadata: The file's other facts, such as `format`, `camera` and `model`.
    """

    data: lazy.Sliceable
    wavelengths: Array | None = None
    quantity: Quantity | None = None
    mask: Array | None = None
    illumination: Array | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        grid = self.wavelengths
        span = "unknown" if grid is None else f"{grid.min():g}-{grid.max():g} nm"
        return f"Cube(shape={self.shape}, wavelengths={span}, quantity={self.quantity})"

    def resample(self, wavelengths: ArrayLike) -> "Cube":
        """This cube on another grid, in nanometres, which its own has to cover.

        Finer bands are averaged over each new band, and coarser ones are interpolated. Bands that
        the file marks as bad are left out.
        """
        target = checked_wavelengths(wavelengths)
        if self.wavelengths is None:
            raise ValueError(
                "the cube does not state its wavelengths, and a band count does not identify "
                "them; give them with wavelengths= (--cube-wavelengths on the command line)"
            )
        bad = self.metadata.get("bad_bands", [])
        if same_wavelengths(target, self.wavelengths) and not bad:
            return self
        matrix = _band_weights(self.wavelengths, bad, target).astype(self.data.dtype)
        data = lazy.mapped(self.data, lambda part: _mix(part, matrix), len(target), matrix.dtype)
        return dataclasses.replace(
            self,
            data=lazy.settled(data) if self.data.nbytes <= limits.EAGER_BYTES else data,
            wavelengths=target,
            illumination=None if self.illumination is None else self.illumination @ matrix,
            metadata={key: value for key, value in self.metadata.items() if key != "bad_bands"},
        )


def _band_weights(source: Array, bad: list[int], target: Array) -> Array:
    """(source bands, target bands) weights. Where two detectors overlap, bands may repeat."""
    good = np.setdiff1d(np.arange(len(source)), bad)
    grid, position, count = np.unique(source[good], return_inverse=True, return_counts=True)
    if len(grid) == 0 or target.min() < grid[0] - 1e-3 or target.max() > grid[-1] + 1e-3:
        covered = f"{grid[0]:g}-{grid[-1]:g} nm" if len(grid) else "no usable band"
        raise ValueError(
            f"the cube covers {covered}, not {target.min():g}-{target.max():g} nm; "
            "choose wavelengths within its range (--wavelengths on the command line)"
        )
    weights = np.zeros((len(source), len(target)))
    weights[good] = resampling_matrix(grid, target)[position] / count[position, None]
    return weights


def _mix(spectra: Array, matrix: Array) -> Array:
    """`spectra @ matrix`, in which a missing value spoils only the bands that it feeds."""
    missing = ~np.isfinite(spectra)
    if not missing.any():
        return spectra @ matrix
    mixed = np.where(missing, 0, spectra) @ matrix
    mixed[missing.astype(matrix.dtype) @ np.abs(matrix) > 0] = np.nan
    return mixed
