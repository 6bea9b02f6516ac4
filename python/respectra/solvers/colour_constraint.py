"""The change to a fitted table that makes its colours exact, at least cost in relative error."""

import numpy as np

from respectra._types import Array
from respectra.optics.metamers import ColourSpace, fundamental_matrix

# Each band's Gram matrix is drawn this far towards the pooled one, which bounds the change along
# features that the sample hardly excites.
_POOLING = 0.01
_LEAST_EIGENVALUE = 1e-12


def weighted_fundamental(sensitivities: Array, weights: Array) -> Array:
    """(channels, bands) spectra of unit colours, shortest under (bands,) `weights` on squares."""
    freedom = np.sqrt(weights.min() / weights)
    return fundamental_matrix(sensitivities * freedom[:, None]) * freedom


def constrained_change(
    features: Array, weights: Array, misses: Array, sensitivities: Array
) -> Array:
    """The (terms, bands) `change` that minimises `sum(weights * (features @ change)**2)`, subject
    to `change @ sensitivities == misses`.

    `features` is (n, terms), `weights` (n, bands) and `misses` (terms, channels). Added to the
    minimum of a loss with these weights, it gives that loss's minimum under the constraint.
    """
    space = ColourSpace.of(sensitivities)
    terms, rank = features.shape[1], space.basis.shape[1]
    pooled = weights.mean(axis=1, keepdims=True)
    weighted = features * np.sqrt(pooled)
    lengths = np.linalg.norm(weighted, axis=0)
    lengths[lengths == 0] = 1
    values, axes = np.linalg.eigh((weighted / lengths).T @ (weighted / lengths))
    spreads = np.sqrt(np.maximum(values, _LEAST_EIGENVALUE * values[-1]))
    whiten = axes / spreads / lengths[:, None]
    white = (weighted @ whiten).astype(np.float32)

    def inverse_gram(shares: Array) -> Array:
        rows = white * np.sqrt(shares, dtype=np.float32)[:, None]
        return np.linalg.inv(rows.T @ rows + _POOLING * shares.mean() * np.eye(terms))

    inverses = np.array([inverse_gram(shares) for shares in (weights / pooled).T])
    pairs = space.basis[:, :, None] * space.basis[:, None, :]
    system = np.tensordot(pairs, inverses, (0, 0)).transpose(0, 2, 1, 3).reshape(rank * terms, -1)
    wanted = (axes * spreads).T @ (lengths[:, None] * misses) @ space.coordinates
    multipliers = np.linalg.solve(system, wanted.T.ravel()).reshape(rank, terms)
    return whiten @ np.einsum("bts,bs->tb", inverses, space.basis @ multipliers)
