"""The forms in which a training set hands out its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from respectra._types import Array


@dataclass(frozen=True)
class Batch:
    """Usable pixels: `rgb` (n, channels) in linear light and `spectra` (n, bands).

    Both are finite, float32 or float64, and may be views of the user's arrays: never write to them.
    `weights` (n,) is positive float64, or None if every pixel counts alike.
    """

    rgb: Array
    spectra: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.rgb)

    def __getitem__(self, index: slice | Array) -> "Batch":
        if isinstance(index, slice):
            rgb, spectra = self.rgb[index], self.spectra[index]
        else:
            # Several times quicker than indexing with an array.
            index = np.flatnonzero(index) if index.dtype == bool else index
            rgb, spectra = self.rgb.take(index, axis=0), self.spectra.take(index, axis=0)
        return Batch(rgb, spectra, None if self.weights is None else self.weights[index])

    def contiguous(self) -> "Batch":
        """As the kernels read it, copied only if need be."""
        rgb, spectra = (np.require(values, None, ["C", "A"]) for values in (self.rgb, self.spectra))
        return Batch(rgb, spectra, self.weights)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        weights = None
        if any(batch.weights is not None for batch in batches):
            weights = np.concatenate(
                [np.ones(len(b)) if b.weights is None else b.weights for b in batches]
            )
        rgb = np.concatenate([batch.rgb for batch in batches])
        return cls(rgb, np.concatenate([batch.spectra for batch in batches]), weights)


@dataclass(frozen=True)
class Image:
    """Pixels in their places: `rgb` (rows, columns, channels) and `spectra` (rows, columns, bands).

    In a set without images, the leading shape is (n,) instead. `valid` marks the usable pixels;
    the others hold whatever the user gave, NaN included. `number` is the same on every pass, and
    differs between images, so it can seed a random choice.
    """

    rgb: Array
    spectra: Array
    valid: Array
    weights: Array | None = None
    number: int = 0

    def batch(self) -> Batch:
        """The usable pixels."""
        weights = None if self.weights is None else self.weights[self.valid]
        return Batch(self.rgb[self.valid], self.spectra[self.valid], weights)


def screen(
    rgb: Array, spectra: Array, mask: Array | None, weights: Array | None
) -> tuple[Array, dict[str, int]]:
    """Which of n pixels are usable, and how many were left out for each reason.

    A pixel is "blank" if its colour is exactly black, or its spectrum is one value throughout
    that is not positive: dead sensor elements, padding, and no-data values such as -9999.
    """
    valid = np.ones(len(rgb), bool) if mask is None else mask.copy()
    if weights is not None:
        valid &= weights > 0
    left_out = {"masked": len(valid) - int(np.count_nonzero(valid))}
    # Sums find the few suspects in one quick sweep: NaN and infinity survive them.
    with np.errstate(over="ignore", invalid="ignore"):
        levels = np.einsum("ij->i", spectra)
        sound = (levels > 0) & (levels < np.inf) & (rgb[:, 0] != 0)
        if not np.isfinite(rgb).all():
            sound &= np.isfinite(rgb).all(axis=1)
    suspects = np.flatnonzero(valid & ~sound)
    colours, values = rgb[suspects], spectra[suspects]
    broken = ~(np.isfinite(colours).all(axis=1) & np.isfinite(values).all(axis=1))
    flat = (values == values[:, :1]).all(axis=1) & (values[:, 0] <= 0)
    blank = ~broken & (flat | ~colours.any(axis=1))
    valid[suspects[broken | blank]] = False
    return valid, left_out | {"non_finite": int(broken.sum()), "blank": int(blank.sum())}
