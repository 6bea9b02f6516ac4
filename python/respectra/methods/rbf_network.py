"""Radial-basis-function network. Thesis, section 2.4.1."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.penalised import (
    DEFAULT_MAX_ITER,
    DEFAULT_MAX_SAMPLES,
    DEFAULT_TOL,
    PenalisedRegression,
)
from respectra.methods.settings import whole_number
from respectra.optics.camera import Camera
from respectra.runtime import monomials
from respectra.runtime.features import Radial
from respectra.solvers.design import Design
from respectra.solvers.kmeans import kmeans
from respectra.solvers.summary import DEFAULT_FLOOR

_COLOURS_PER_CENTRE = 256
# A centre spent on a few highlights would also set every Gaussian's width.
_BRIGHTEST_QUANTILE = 0.999


class RBFNetwork(PenalisedRegression):
    """A constant and `n_centres` Gaussians, at k-means centres of the colours. Thesis, 2.4.1.

    Each has the standard deviation `width * d / sqrt(2 * n_centres)`, where d is the largest
    distance between two centres. With `linear_continuation`, a pixel darker or brighter than the
    training data is scaled into its range, and its spectrum back. `PenalisedRegression` has the
    other arguments.
    """

    def __init__(
        self,
        n_centres: int = 45,
        *,
        width: float = 1.0,
        loss: str = "rels",
        penalty: Any = None,
        floor: float = DEFAULT_FLOOR,
        linear_continuation: bool = True,
        max_samples: int = DEFAULT_MAX_SAMPLES,
        max_iter: int = DEFAULT_MAX_ITER,
        tol: float = DEFAULT_TOL,
        patch: int = 1,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            loss, penalty, floor, max_samples, max_iter, tol, patch, camera, random_state
        )
        self.n_centres, self.width, self.linear_continuation = n_centres, width, linear_continuation

    def _design(self, colours: Array) -> Design:
        features = radial_features(colours, self.n_centres, self.width, self.random_state)
        return Design.rotated(features, colours)


def radial_features(colours: Array, n_centres: int, width: float, random_state: Any) -> Radial:
    """`RBFNetwork`'s features for finite (n, channels) colours, which are in random order."""
    count = whole_number("n_centres", n_centres)
    monomials.check_terms(count + 1)
    if not 0 < width < np.inf:
        raise ValueError(f"width must be positive and finite, not {width!r}")
    points = colours[: _COLOURS_PER_CENTRE * count].astype(float)
    norms = np.linalg.norm(points, axis=1)
    scale = np.quantile(norms, _BRIGHTEST_QUANTILE, method="higher") or 1.0
    centres = scale * kmeans(points[norms <= scale] / scale, count, random_state)
    extent = max(np.linalg.norm(centres - centre, axis=1).max() for centre in centres) or scale
    return Radial(centres, np.full(len(centres), width * extent / np.sqrt(2 * len(centres))))
