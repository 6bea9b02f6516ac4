"""Random patches of a training set, from a pool of bounded size."""

import math

import numpy as np

from respectra._types import Array
from respectra.solvers.training_set import TrainingSet

# 2 GB of float32. A larger set is represented by crops from every image.
_MOST_VALUES = 2**29


class PatchPool:
    """Patches of up to `side` rows and columns, each at a gain within `exposure_range` of 1."""

    def __init__(
        self, data: TrainingSet, side: int, exposure_range: float, random: np.random.Generator
    ) -> None:
        self._channels, self._range, self._floor = data.channels, exposure_range, data.summary.floor
        share = _MOST_VALUES / (data.count * (data.channels + data.bands + 1))
        self._crops: list[Array] = []
        for image in data.images():
            weights = image.valid * (1.0 if image.weights is None else image.weights)
            rgb = np.where(np.isfinite(image.rgb).all(axis=2, keepdims=True), image.rgb, 0)
            spectra = np.where(image.valid[..., None], image.spectra, 0)
            planes = np.concatenate([rgb, spectra, weights[..., None]], axis=2, dtype=np.float32)
            if share >= 1:
                self._crops.append(planes)
                continue
            count = math.ceil(share * np.count_nonzero(image.valid) / (2 * side) ** 2)
            size = (2 * side, 2 * side)
            self._crops += [_around_usable(planes, size, random).copy() for _ in range(count)]
        self._size = tuple(
            max(min(crop.shape[axis], side) for crop in self._crops) for axis in (0, 1)
        )
        self.area = math.prod(self._size)
        usable = np.array([np.count_nonzero(crop[..., -1]) for crop in self._crops])
        self._chances = usable / usable.sum()

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """(count, rows, columns, ...) colours, spectra, and prices on each absolute error.

        The priced errors add up to the MRAE, with the floor on its divisor.
        """
        batch = np.zeros((count, *self._size, self._crops[0].shape[2]), np.float32)
        for patch, number in zip(
            batch, random.choice(len(self._crops), count, p=self._chances), strict=True
        ):
            found = _around_usable(self._crops[number], self._size, random)
            found = found[:: random.choice([1, -1]), :: random.choice([1, -1])]
            patch[: found.shape[0], : found.shape[1]] = found
        rgb, spectra, weights = np.split(batch, [self._channels, -1], axis=3)
        weights = weights * (spectra > 0)
        prices = weights / (np.maximum(spectra, self._floor) * (weights.sum() or 1))
        gains = (self._range ** random.uniform(-1, 1, (count, 1, 1, 1))).astype(np.float32)
        return rgb * gains, spectra * gains, prices / gains


def _around_usable(planes: Array, size: tuple[int, ...], random: np.random.Generator) -> Array:
    """A window of at most this size that holds a usable pixel, by the last of the `planes`."""
    shape = np.array(planes.shape[:2])
    place = random.integers(shape)
    if not planes[*place, -1]:
        place = np.array(
            np.unravel_index(random.choice(np.flatnonzero(planes[..., -1])), planes.shape[:2])
        )
    top, left = np.clip(place - random.integers(size), 0, np.maximum(shape - size, 0))
    return planes[top : top + size[0], left : left + size[1]]
