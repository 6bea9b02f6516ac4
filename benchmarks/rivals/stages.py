"""Projections and lattices written well in NumPy: float32, in tiles, with BLAS on all cores.

Each rival takes a stage and returns `run(pixels, out)`, for contiguous float32 pixels.
They skip the linear continuation and the checks for odd pixels, which only flatters them.
"""

import numpy as np

from benchmarks.rivals.networks import numpy_network
from respectra.runtime.features import Radial, RootPolynomial
from respectra.runtime.stages.lattice import Lattice

# The fastest power of two on the standard image: features stay in cache and BLAS still threads.
TILE = 8192


def numpy_rival(model):
    """`predict(image, out=None)` for a projection, lattice or network, decoding as ours does."""
    if model.program.stages[0].kind == "network":
        return as_predict(numpy_network(model.program), model)
    (stage,) = model.program.stages
    run = _lattice(stage) if isinstance(stage, Lattice) else projection(stage)
    return as_predict(run, model)


def as_predict(run, model):
    def predict(image, out=None):
        if image.dtype.kind == "u":
            image = image * np.float32(1 / np.iinfo(image.dtype).max)
        if out is None:
            out = np.empty((*image.shape[:-1], model.bands), np.float32)
        pixels = np.ascontiguousarray(image, np.float32).reshape(-1, model.channels)
        run(pixels, out.reshape(-1, model.bands))
        return out

    return predict


def precision(stage):
    """float32, unless the model's terms cancel so much that it would give nonsense."""
    return np.float64 if getattr(stage, "always_exact", False) else np.float32


def projection(stage):
    features, table = stage.features, stage.table.astype(precision(stage))
    if features.homogeneous and features.terms == features.channels and not stage.always_exact:
        matrix = (features.evaluate(np.eye(features.channels)) @ stage.table).astype(np.float32)
        return lambda pixels, out: np.matmul(pixels, matrix, out=out)
    expand, slots = (_radial if isinstance(features, Radial) else _monomials)(features)

    def run(pixels, out):
        planes = np.empty((slots, min(TILE, len(pixels))), table.dtype)
        for start in range(0, len(pixels), TILE):
            tile = pixels[start : start + TILE].T
            used = planes[:, : tile.shape[1]]
            expand(tile, used)
            np.matmul(used[: features.terms].T, table, out=out[start : start + TILE])

    return run


def _monomials(features):
    plan = features.parameters()
    steps, numbers = plan["products"].tolist(), plan["numbers"]
    variables = plan["variables"].reshape(-1, features.channels)

    def expand(tile, planes):
        if isinstance(features, RootPolynomial):
            planes[variables[0]] = tile
            logarithms = np.log(np.maximum(planes[variables[0]], 1e-30))
            planes[variables[1:]] = np.exp(numbers[1:, None, None] * logarithms)
        else:
            planes[variables[0]] = tile if features.basis is None else numbers.T @ tile
        for target, left, right in steps:
            np.multiply(planes[left], planes[right], out=planes[target])

    return expand, plan["slots"]


def _radial(features):
    # The exponent is linear in (pixel, |pixel|^2, 1), so BLAS computes it.
    rates = -0.5 / features.widths[:, None] ** 2
    squares = (features.centres**2).sum(axis=1)
    matrix = rates * np.c_[-2 * features.centres, np.ones(len(rates)), squares]

    def expand(tile, planes):
        lifted = np.ones((len(tile) + 2, tile.shape[1]), planes.dtype)
        lifted[:-2] = tile
        np.einsum("cn,cn->n", lifted[:-2], lifted[:-2], out=lifted[-2])
        np.matmul(matrix.astype(planes.dtype), lifted, out=planes[1:])
        # Denormal features would slow the product.
        np.exp(np.maximum(planes[1:], -60, out=planes[1:]), out=planes[1:])
        planes[0] = 1

    return expand, features.terms


def _lattice(stage):
    assert stage.layers == 1
    n, table, basis = stage.cells, stage.table.astype(np.float32), stage.basis.astype(np.float32)

    def run(pixels, out):
        for start in range(0, len(pixels), TILE // 2):
            tile = slice(start, start + TILE // 2)
            coordinates = np.maximum(basis.T @ pixels[tile].T, 0)
            total = coordinates.sum(axis=0)
            u, v = coordinates[:2] * (n / np.maximum(total, 1e-30))
            i = np.minimum(np.floor(u), n - 1)
            j = np.minimum(np.floor(v), n - 1 - i)
            across, along = u - i, v - j
            excess = across + along - 1
            upper = (excess > 0) & (i + j < n - 1)
            shift = excess * upper
            weights = np.stack([abs(excess), across - shift, along - shift], 1) * total[:, None]
            here = i * (n + 1.5 - 0.5 * i) + j
            rows = np.stack([here + upper * (n + 2 - i), here + n + 1 - i, here + 1], 1)
            corners = table.take(rows.astype(np.intp), axis=0)
            np.matmul(weights[:, None], corners, out=out[tile, None])

    return run
