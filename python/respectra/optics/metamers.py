"""The spectra that share a colour, and moving an estimate onto them.

Lin, *A Practical Study on Recovering Spectra from RGB Images*, 2023, chapter 7.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array

# Combinations of channels weaker than this, against the strongest, hold only float32's rounding.
WEAKEST_RESPONSE = 1e-3
# Even an empty band may move as freely as one this high, against the spectrum's peak.
BAND_FLOOR = 0.02
# The price of a change of shape, against a miss in colour. It leaves a miss of about 1e-8.
SHAPE_PRICE = 1e-9


def fundamental_matrix(sensitivities: Array, weakest: float = WEAKEST_RESPONSE) -> Array:
    """(channels, bands): `rgb @ matrix` is the fundamental metamer, the shortest with that colour.

    `sensitivities` is (bands, channels). Redundant channels are reconciled by least squares, and
    combinations of them weaker than `weakest` times the strongest are ignored.
    """
    space = ColourSpace.of(sensitivities, weakest)
    return space.coordinates @ space.basis.T


def black_basis(sensitivities: Array) -> Array:
    """(bands, bands - rank) orthonormal metameric blacks: the spectra that the camera cannot see.

    Every spectrum is its fundamental metamer plus `spectrum @ blacks @ blacks.T`.
    """
    seen = ColourSpace.of(sensitivities).basis
    return np.linalg.svd(seen)[0][:, seen.shape[1] :]


def correct(estimates: Any, rgb: Any, sensitivities: Array) -> Array:
    """Non-negative spectra near `estimates` (..., bands) with the colours `rgb` (..., channels).

    Each band moves in proportion to its own square, which keeps relative errors small. If no
    non-negative spectrum has a colour, the result has the nearest colour that one does have, by
    Euclidean distance between channel values. This is float64 and slow; the `Correction` stage is
    its fast twin.
    """
    space = ColourSpace.of(sensitivities)
    flat = np.asarray(estimates, np.float64).reshape(-1, len(space.basis))
    colours = np.asarray(rgb, np.float64).reshape(len(flat), len(space.coordinates))
    return space.correct(flat, colours).reshape(np.shape(estimates))


@dataclass(frozen=True)
class ColourSpace:
    """What a camera sees: `spectrum @ basis` equals `its colour @ coordinates`."""

    # (bands, rank), orthonormal.
    basis: Array
    # (channels, rank).
    coordinates: Array
    # (rank,): how strongly the camera responds to each basis vector, against the strongest.
    responses: Array

    @classmethod
    def of(cls, sensitivities: Array, weakest: float = WEAKEST_RESPONSE) -> "ColourSpace":
        lengths = np.linalg.norm(sensitivities, axis=0)
        balanced = sensitivities / np.where(lengths > 0, lengths, 1)
        vectors, strengths, _ = np.linalg.svd(balanced, full_matrices=False)
        seen = vectors[:, strengths >= weakest * strengths[0]]
        rotation, responses, mixtures = np.linalg.svd(seen.T @ sensitivities, full_matrices=False)
        return cls(seen @ rotation, mixtures.T / responses, responses / responses[0])

    @property
    def slack(self) -> Array:
        """(rank,): the inverse of the price of a miss in each coordinate."""
        return SHAPE_PRICE / self.responses**2

    def correct(self, estimates: Array, colours: Array) -> Array:
        """The non-negative minimum of `sum((change / freedom)**2) + sum(miss**2 / slack)`."""
        targets = colours @ self.coordinates
        sizes = np.c_[estimates, targets / np.sqrt(len(self.basis))]
        scales = np.abs(sizes).max(axis=1, keepdims=True)
        divisors = np.where(scales > 0, scales, 1)
        estimates, targets = estimates / divisors, targets / divisors
        freedoms = np.maximum(estimates, 0) + BAND_FLOOR

        moves = freedoms[:, :, None] ** 2 * self.basis
        misses = targets - estimates @ self.basis
        amounts = np.linalg.solve(self.basis.T @ moves + np.diag(self.slack), misses[:, :, None])
        spectra = estimates + (moves @ amounts)[:, :, 0]
        spectra[~targets.any(axis=1)] = 0
        for pixel in np.flatnonzero((spectra < 0).any(axis=1)):
            spectra[pixel] = self._bounded(estimates[pixel], freedoms[pixel], targets[pixel])
        return spectra * scales

    def _bounded(self, estimate: Array, freedom: Array, target: Array) -> Array:
        from scipy.optimize import nnls

        prices = self.slack**-0.5
        system = np.vstack([(self.basis * prices).T, np.diag(1 / freedom)])
        wanted = np.r_[target * prices, estimate / freedom]
        return nnls(system, wanted, maxiter=30 * len(estimate))[0]
