"""Isomap (Tenenbaum, de Silva and Langford, 2000), with its landmark extension to new points."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from respectra._types import Array

# Axes this much weaker than the first are rounding.
_LEAST_EIGENVALUE = 1e-10


@dataclass(frozen=True)
class Isomap:
    """`geodesics` (n, n) between distinct `landmarks`, and their (n, dimensions) `embedding`.

    An axis that the landmarks do not span is zero.
    """

    landmarks: Array
    neighbours: int
    geodesics: Array
    embedding: Array

    @classmethod
    def of(cls, landmarks: Array, neighbours: int, dimensions: int) -> Self:
        from scipy.linalg import eigh
        from scipy.sparse.csgraph import shortest_path

        count = len(landmarks)
        neighbours = min(neighbours, count - 1)
        geodesics = shortest_path(_connected_graph(landmarks, neighbours), "D", directed=False)
        products = -0.5 * geodesics**2
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        values, axes = eigh(products, subset_by_index=(max(count - dimensions, 0), count - 1))
        lengths = np.sqrt(np.where(values > _LEAST_EIGENVALUE * values[-1], values, 0))
        embedding = np.pad((axes * lengths)[:, ::-1], ((0, 0), (0, dimensions - len(values))))
        return cls(landmarks, neighbours, geodesics, embedding)

    def place(self, points: Array) -> Array:
        """New points' coordinates, from their geodesics through their nearest landmarks."""
        from scipy.spatial.distance import cdist

        distances = cdist(points, self.landmarks)
        paths = np.full_like(distances, np.inf)
        for nearest in np.argsort(distances, axis=1)[:, : self.neighbours].T:
            step = np.take_along_axis(distances, nearest[:, None], 1)
            np.minimum(paths, step + self.geodesics[nearest], out=paths)
        squares = paths**2 - np.mean(self.geodesics**2, axis=0)
        return -0.5 * squares @ np.linalg.pinv(self.embedding).T

    def residual_variance(self) -> Array:
        """`1 - R**2` of geodesic against embedded distances, with 1, 2, ... dimensions."""
        from scipy.spatial.distance import pdist, squareform

        geodesics = squareform(self.geodesics, checks=False)
        variances = []
        for count in range(1, self.embedding.shape[1] + 1):
            products = np.cov(geodesics, pdist(self.embedding[:, :count]))
            spread = products[0, 0] * products[1, 1]
            variances.append(1 - products[0, 1] ** 2 / spread if spread else 0.0)
        return np.maximum(variances, 0)


def _connected_graph(points: Array, neighbours: int) -> Array:
    """Edge lengths to each point's neighbours, and the shortest bridges between any islands."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
    from scipy.spatial.distance import pdist, squareform

    distances = squareform(pdist(points))
    linked = np.zeros(distances.shape, bool)
    np.put_along_axis(linked, np.argsort(distances, axis=1)[:, 1 : neighbours + 1], True, 1)
    islands, labels = connected_components(csr_array(linked), directed=False)
    if islands > 1:
        starts, ends = minimum_spanning_tree(csr_array(distances)).nonzero()
        linked[starts, ends] |= labels[starts] != labels[ends]
    return csr_array(distances * linked)
