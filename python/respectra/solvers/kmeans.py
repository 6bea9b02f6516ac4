"""Lloyd's k-means."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.runtime.directions import Directions, unit_vectors
from respectra.solvers.neighbours import nearest, nearest_directions
from respectra.solvers.progress import progress


def kmeans(
    points: Array,
    count: int,
    random_state: Any = 0,
    iterations: int = 20,
    threads: int | None = None,
    spherical: bool = False,
) -> Array:
    """`count` float64 centres of finite (n, dimensions) points, or fewer if fewer are distinct.

    `random_state` is a seed or a NumPy generator. The result does not depend on the thread count.
    `spherical` clusters by angle, and gives unit vectors.
    """
    from scipy.sparse import csc_array

    points = np.asarray(points, np.float64)
    if spherical:
        points = unit_vectors(points)
        keys = points.astype(np.float32)
    centres = distinct_rows(points, count, np.random.default_rng(random_state))
    labels = np.empty(0, int)
    for _ in progress(range(iterations), "k-means"):
        before = labels
        if spherical:
            labels = nearest_directions(Directions(centres), keys, threads)
        else:
            labels = nearest(centres, points, threads)
        if np.array_equal(before, labels):
            break
        sizes = np.bincount(labels, minlength=len(centres))
        shares = (1 / sizes[labels], labels, np.arange(len(points) + 1))
        centres = csc_array(shares, (len(centres), len(points))) @ points
        if not sizes.all():
            misfits = np.square(points - centres[labels]).sum(axis=1)
            centres[sizes == 0] = points[np.argsort(-misfits, kind="stable")[: np.sum(sizes == 0)]]
    return unit_vectors(centres) if spherical else centres


def distinct_rows(points: Array, count: int, random: np.random.Generator) -> Array:
    """Up to `count` different rows, drawn at random."""
    order = random.permutation(len(points))
    drawn = 2 * count
    while True:
        first = np.unique(points[order[:drawn]], axis=0, return_index=True)[1]
        if len(first) >= count or drawn >= len(points):
            return points[order[np.sort(first)[:count]]]
        drawn *= 4
