"""Errors in NumPy: float32, in tiles that stay in cache, with no temporaries beyond one tile."""

import numpy as np

_TILE = 1024


def _tiles(truth, estimate):
    truth, estimate = (cube.reshape(-1, cube.shape[-1]) for cube in (truth, estimate))
    scratch = np.empty_like(truth[:_TILE])
    for start in range(0, len(truth), _TILE):
        first, second = truth[start : start + _TILE], estimate[start : start + _TILE]
        yield first, np.subtract(first, second, out=scratch[: len(first)])


def mrae(truth, estimate):
    """For a positive truth, so it does less than ours."""
    total = 0.0
    for tile, error in _tiles(truth, estimate):
        total += float(np.divide(np.abs(error, out=error), tile, out=error).sum())
    return total / truth.size


def rmse(truth, estimate):
    total = 0.0
    for _, error in _tiles(truth, estimate):
        total += float(np.sqrt(np.einsum("pb,pb->p", error, error)).sum())
    return total * truth.shape[-1] ** 0.5 / truth.size
