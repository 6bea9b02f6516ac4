"""The Radiance Mondrian World: the thesis's worst case (3.3), where no pixel hints at another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.evaluation.hull import Hull
from respectra.evaluation.identity import digest
from respectra.evaluation.scenes import Library, Scene, Truth
from respectra.evaluation.splits import ROLES, Split

DIMENSIONS = 8
HULL_PIXELS = 100_000
_SIZE = (256, 256)


def sample_radiances(
    spectra: Any, count: int, *, dimensions: int = DIMENSIONS, random_state: Any = 0
) -> Array:
    """(count, bands) float32 spectra, uniform over the convex hull of (..., bands) `spectra`.

    The hull is taken in their best linear model of this many `dimensions`. That model can dip
    below zero at the hull's edge, and such spectra are drawn again.
    """
    spectra = np.asarray(spectra, np.float64)
    spectra = spectra.reshape(-1, spectra.shape[-1])
    if not len(spectra) or not np.isfinite(spectra).all():
        raise ValueError("the hull needs finite spectra; leave out pixels with NaN or infinity")
    if not 1 <= dimensions <= 10:
        raise ValueError(f"the hull can have 1 to 10 dimensions, not {dimensions}")
    basis = np.linalg.eigh(spectra.T @ spectra)[1][:, -dimensions:]
    hull, random = Hull(spectra @ basis), np.random.default_rng(random_state)
    # A band that is empty in the data is rounding in the model.
    used = spectra.any(axis=0)
    found, drawn = np.empty((0, spectra.shape[1])), 0
    while len(found) < count:
        if drawn > 20 * (len(found) + 50):
            raise ValueError("most of the spectra's hull is negative; pass radiances")
        batch = hull.sample(count - len(found), random) @ basis.T * used
        found, drawn = np.vstack([found, batch[(batch >= 0).all(axis=1)]]), drawn + len(batch)
    return found.astype(np.float32)


def mondrian_pattern(size: tuple[int, int] = _SIZE, random_state: Any = 0) -> Array:
    """A (rows, columns) map of patch numbers from 0: rectangles a fifth of the canvas a side.

    As in the thesis (3.3.1), but a rectangle may also overhang the top and left edges. Otherwise
    the first pixel would wait for a rectangle to start exactly on it.
    """
    if len(size) != 2 or min(size) < 1:
        raise ValueError(f"size is (rows, columns), both positive, not {size}")
    random, sides = np.random.default_rng(random_state), np.array(size)
    canvas = np.zeros(size, np.int32)
    number = 0
    while not canvas.all():
        number += 1
        extent = np.maximum(np.ceil(random.normal(sides / 5, sides / 15)), 1).astype(int)
        corner = random.integers(1 - extent, sides)
        (top, left), (bottom, right) = np.maximum(corner, 0), corner + extent
        canvas[top:bottom, left:right] = number
    visible = np.bincount(canvas.ravel()) > 0
    return (np.cumsum(visible) - 1)[canvas]


def mondrian_split(split: Split, seed: int) -> Split:
    """As many Mondrian scenes in each role as `split` has, from the hull of all its scenes."""
    world = _World(split.scenes, seed)
    numbers = iter(range(len(split.scenes)))
    grid = split.train[0].wavelengths

    def scene(number: int) -> Scene:
        return _MondrianScene(f"Mondrian {number + 1}", (world, number), grid)

    train, validation, test = (
        tuple(scene(next(numbers)) for _ in getattr(split, role)) for role in ROLES
    )
    return Split(split.name, train, validation, test, "mondrian")


@dataclass(frozen=True, eq=False)
class _World:
    scenes: tuple[Scene, ...]
    seed: int

    @cached_property
    def identity(self) -> str:
        return digest([scene.identity for scene in self.scenes], self.seed)

    @cached_property
    def starts(self) -> Array:
        """Where each image's patches begin among the radiances."""
        counts = [self.pattern(number).max() + 1 for number in range(len(self.scenes))]
        return np.cumsum([0, *counts])

    def pattern(self, number: int) -> Array:
        return mondrian_pattern(_SIZE, [self.seed, number])

    def radiances(self, library: Library) -> Array:
        count = max(1, HULL_PIXELS // len(self.scenes))
        samples = [library.sample(scene, count, self.seed) for scene in self.scenes]
        spectra = np.concatenate([sample.reshape(-1, sample.shape[-1]) for sample in samples])
        return sample_radiances(spectra, self.starts[-1], random_state=self.seed)


class _MondrianScene(Scene):
    """Its source is a world and a number in it. Nothing is drawn until it is read."""

    @cached_property
    def identity(self) -> str:
        world, number = self.source
        return digest(world.identity, number)

    def read(self, library: Library) -> Truth:
        world, number = self.source
        radiances = library.remember("radiances", world.identity, lambda: world.radiances(library))
        return Truth(radiances[world.starts[number] + world.pattern(number)])
