"""Exactly uniform samples of a convex hull that has too many facets to list.

The thesis (3.3.3) lists the facets and rejects from the bounding box. In 8 dimensions there are
millions of facets, and the box is almost empty. Here proposals come from an enclosing ellipsoid,
and most fall to a short list of planes that touch the hull. The rest are settled by their distance
from the hull of the vertices met so far. Where that is not zero, the direction away from it finds
a new vertex, or else a new plane.
"""

import numpy as np

from respectra._types import Array

_PROPOSALS = 2**16
_ELLIPSOID_POINTS = 2048
_ELLIPSOID_STEPS = 200
_MOST_PLANES = 4096
# Distances are in radii of the ellipsoid.
_TOUCHING = 1e-9
# A direction with less than this share of the largest spread is rounding in float32 data.
_FLAT = 1e-6


class Hull:
    """The convex hull of (n, dimensions) points, which may lie in a flat of fewer dimensions."""

    def __init__(self, points: Array) -> None:
        points = np.asarray(points, np.float64)
        mean = points.mean(axis=0)
        whitened, spreads, axes = np.linalg.svd(points - mean, full_matrices=False)
        kept = spreads > _FLAT * max(spreads[0], np.abs(points).max())
        if not kept.any():
            raise ValueError("the points are all the same, so their hull has nothing to sample")
        whitened = whitened[:, kept] * np.sqrt(len(points))
        centre, shape = _enclosing_ellipsoid(whitened)
        restore = spreads[kept, None] * axes[kept] / np.sqrt(len(points))
        self._origin, self._axes = mean + centre @ restore, shape @ restore
        # One column a point, within the unit ball.
        self._points = np.ascontiguousarray(np.linalg.solve(shape.T, (whitened - centre).T))
        first = np.unique(np.r_[self._points.argmin(axis=1), self._points.argmax(axis=1)])
        self._vertices = np.vstack([self._points[:, first], np.ones(len(first))])
        self._planes: list[Array] = []

    def sample(self, count: int, random: np.random.Generator) -> Array:
        """(count, dimensions) independent, uniformly distributed points."""
        found: list[Array] = []
        batch = 64
        while len(found) < count:
            proposals = self._within_planes(_in_ball(batch, len(self._points), random))
            for point in proposals:
                if len(found) < count and self._contains(point):
                    found.append(point)
            # Small batches first, while there are few planes to spare the exact test.
            batch = min(2 * batch, _PROPOSALS) if len(proposals) < 64 else batch
        return np.reshape(found, (count, len(self._points))) @ self._axes + self._origin

    def _within_planes(self, points: Array) -> Array:
        """The oldest planes cut the most, so they go first, while the points are many."""
        planes = np.array(self._planes)
        start = 0
        while start < len(planes):
            block = planes[start : 2 * start + 8]
            points = points[(block[:, :-1] @ points.T <= block[:, -1:]).all(axis=0)]
            start += len(block)
        return points

    def _contains(self, point: Array) -> bool:
        from scipy.optimize import nnls

        while True:
            weights, distance = nnls(self._vertices, np.append(point, 1), maxiter=1000)
            if distance <= _TOUCHING:
                return True
            # Optimality puts every known vertex behind the point along the residual.
            away = (point - self._vertices[:-1] @ weights) / distance
            heights = away @ self._points
            top = heights.argmax()
            if heights[top] < away @ point:
                if len(self._planes) < _MOST_PLANES:
                    self._planes.append(np.append(away, heights[top]))
                return False
            vertex = np.append(self._points[:, top], 1)[:, None]
            if (self._vertices == vertex).all(axis=0).any():
                return True  # On the surface, to within rounding.
            self._vertices = np.hstack([self._vertices, vertex])


def _in_ball(count: int, dimensions: int, random: np.random.Generator) -> Array:
    points = random.standard_normal((count, dimensions))
    radii = random.random(count) ** (1 / dimensions)
    return points * (radii / np.sqrt(np.einsum("pd,pd->p", points, points)))[:, None]


def _enclosing_ellipsoid(points: Array) -> tuple[Array, Array]:
    """A centre and a matrix such that `centre + ball @ matrix` holds all the whitened points.

    It is nearly the smallest, by Titterington's multiplicative updates on the outermost points.
    """
    centre, shape = np.zeros(points.shape[1]), np.eye(points.shape[1])
    chosen = np.arange(0, len(points), -(-len(points) // _ELLIPSOID_POINTS))
    for round in range(4):
        radii = np.linalg.norm((points - centre) @ np.linalg.inv(shape), axis=1)
        if round == 3:
            break
        chosen = np.union1d(chosen, np.argsort(radii)[-_ELLIPSOID_POINTS:])
        outer, weights = points[chosen], np.full(len(chosen), 1 / len(chosen))
        for _ in range(_ELLIPSOID_STEPS):
            centre = weights @ outer
            offsets = outer - centre
            spread = offsets.T @ (offsets * weights[:, None])
            weights *= 1 + np.einsum("pd,pd->p", offsets @ np.linalg.inv(spread), offsets)
            weights = np.maximum(weights / weights.sum(), 1e-30)
        shape = np.linalg.cholesky(spread).T
    return centre, shape * radii.max()
