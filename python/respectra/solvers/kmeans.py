"""Lloyd's k-means."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.solvers.neighbours import nearest


def kmeans(points: Array, count: int, random_state: Any = 0, iterations: int = 20) -> Array:
    """`count` float64 centres of finite (n, dimensions) points, or fewer if fewer are distinct.

    `random_state` is a seed or a NumPy generator. The result does not depend on the thread count.
    """
    points = np.asarray(points, np.float64)
    centres = distinct_rows(points, count, np.random.default_rng(random_state))
    labels = None
    for _ in range(iterations):
        before, labels = labels, nearest(centres, points)
        if np.array_equal(before, labels):  # type: ignore[arg-type]
            break
        sizes = np.bincount(labels, minlength=len(centres))
        sums = np.column_stack([np.bincount(labels, axis, len(centres)) for axis in points.T])
        centres = sums / np.maximum(sizes, 1)[:, None]
        if not sizes.all():
            misfit = np.square(points - centres[labels]).sum(axis=1)
            centres[sizes == 0] = points[np.argsort(-misfit, kind="stable")[: np.sum(sizes == 0)]]
    return centres


def distinct_rows(points: Array, count: int, random: np.random.Generator) -> Array:
    """Up to `count` different rows, drawn at random."""
    order = random.permutation(len(points))
    drawn = 2 * count
    while True:
        first = np.unique(points[order[:drawn]], axis=0, return_index=True)[1]
        if len(first) >= count or drawn >= len(points):
            return points[order[np.sort(first)[:count]]]
        drawn *= 4
