"""The searching and constrained methods written well in NumPy: float32, in tiles, with BLAS.

Each takes a fitted model and returns `predict(image, out=None)`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.rivals.networks import numpy_correction
from benchmarks.rivals.stages import TILE, as_predict, projection
from respectra.runtime.directions import unit_vectors


def _tiled(model, size, solve):
    def run(pixels, out):
        for start in range(0, len(pixels), size):
            solve(pixels[start : start + size], out[start : start + size])

    return as_predict(run, model)


def _first_stage(model):
    stage = model.program.stages[0]
    run = projection(stage)

    def outputs(tile):
        run(tile, values := np.empty((len(tile), stage.outputs), np.float32))
        return values

    return outputs


def local_maps(model):
    units = unit_vectors(model.representatives).astype(np.float32).T.copy()
    maps = model.maps.astype(np.float32)
    keys = _first_stage(model) if len(model.program.stages) > 1 else np.asarray

    def solve(tile, out):
        labels = (keys(tile) @ units).argmax(axis=1)
        np.matmul(tile[:, None], maps.take(labels, axis=0), out=out[:, None])

    return _tiled(model, 2**20 // len(maps), solve)


def sparse_coding(model):
    """Pursuit of three atoms in three channels, where cross products do the solving."""
    (stage,) = model.program.stages
    units = unit_vectors(stage.atoms.representatives).astype(np.float32)
    table, columns = stage.table.astype(np.float32), units.T.copy()

    def best(residuals):
        products = residuals @ columns
        return np.abs(products, out=products).argmax(axis=1)

    def dot(a, b):
        return np.einsum("nc,nc->n", a, b)[:, None]

    def solve(tile, out):
        a = units[first := best(tile)]
        b = units[second := best(tile - dot(tile, a) * a)]
        c = units[third := best(normal := np.cross(a, b))]
        volumes = [dot(tile, np.cross(b, c)), dot(tile, np.cross(c, a)), dot(tile, normal)]
        with np.errstate(all="ignore"):
            weights = np.hstack(volumes) / dot(normal, c)
        np.matmul(weights[:, None], table[np.c_[first, second, third]], out=out[:, None])

    return _tiled(model, 1024, solve)


def manifold(model):
    network, code = _first_stage(model), model.program.stages[1]
    atoms, table = code.atoms.astype(np.float32), code.table.astype(np.float32)
    lengths, ridge = np.square(atoms).sum(axis=1), np.float32(code.ridge) * np.eye(3, dtype="f4")

    def solve(tile, out):
        points = network(tile)
        rows = np.argpartition(lengths - 2 * points @ atoms.T, code.neighbours)
        rows = rows[:, : code.neighbours + 1]
        offsets = atoms[rows] - points[:, None]
        squares = np.einsum("nkd,nkd->nk", offsets, offsets)
        closeness = (1 - squares[:, :-1] / squares[:, -1:]) ** 2
        closeness /= closeness.sum(axis=1, keepdims=True)
        mean = closeness[:, None] @ offsets[:, :-1]
        centred = offsets[:, :-1] - mean
        covariance = (closeness[..., None] * centred).mT @ centred + squares[:, -1:, None] * ridge
        weights = closeness * (1 - (centred @ np.linalg.solve(covariance, mean.mT))[..., 0])
        np.matmul(weights[:, None], table[rows[:, :-1]], out=out[:, None])

    return _tiled(model, 2048, solve)


def posterior(model):
    """Matrix products, and SciPy's non-negative least squares for the pixels that need it."""
    (stage,) = model.program.stages
    evidence, estimates, unwhiten = stage.factors
    lights, size = len(evidence), len(stage.basis)
    whiten = evidence.transpose(1, 2, 0).reshape(stage.channels, -1).astype(np.float32)
    direct, limits = (estimates @ unwhiten).astype(np.float32), stage.limits.astype(np.float32)
    maps = direct @ stage.table.reshape(lights, size, -1).astype(np.float32)

    def solve(tile, out):
        norms = np.maximum(np.abs(tile) @ np.ones(stage.channels, np.float32), 1e-30)[:, None]
        if lights == 1:
            surfaces, costs = tile @ direct[0], np.zeros((len(tile), 1))
            np.matmul(tile, maps[0], out=out)
        else:
            white = ((tile / norms) @ whiten).reshape(len(tile), -1, lights)
            costs = np.einsum("ncl,ncl->nl", white, white) + stage.light_costs
            best = costs.argmin(axis=1)
            surfaces = (tile[:, None] @ direct[best])[:, 0]
            np.matmul(tile[:, None], maps[best], out=out[:, None])
        for pixel in np.flatnonzero((limits.T @ surfaces.T).min(axis=0) < 0):
            light, surface = stage._truncated(tile[pixel] / norms[pixel], costs[pixel])
            out[pixel] = norms[pixel] * surface @ stage.table[light * size : (light + 1) * size]

    return _tiled(model, TILE, solve)


def non_negative(model):
    estimates, correct = _first_stage(model), numpy_correction(model.program.stages[1])
    return _tiled(model, 2048, lambda tile, out: correct(tile, estimates(tile), out))


def linear_patches(model):
    """The thesis's stack of nine colours, times one matrix."""
    impulses = np.eye(27, dtype=np.float32).reshape(27, 3, 3, 3)
    matrix = model.predict(impulses)[:, 1, 1].copy()

    def predict(image, out):
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge").reshape(len(image) + 2, -1)
        patches = sliding_window_view(padded, (3, 9))[:, ::3]
        for top in range(0, len(image), 8):
            stack = patches[top : top + 8].reshape(-1, 27)
            np.matmul(stack, matrix, out=out[top : top + 8].reshape(-1, model.bands))
        return out

    return predict


def white_balanced(model):
    """It borrows our estimate of the white and the light."""
    run = projection(model.reflectance_.stages[0])

    def predict(image, out):
        options = model.image_options(image)
        run(image.reshape(-1, 3) / options["white"].astype("f4"), out.reshape(-1, model.bands))
        return np.multiply(out, options["illuminant"].astype("f4"), out=out)

    return predict


#: The per-pixel methods above, by their names in `subjects`.
RIVALS = {
    "A+": local_maps,
    "A++": local_maps,
    "sparse-coding": sparse_coding,
    "metamer-set": posterior,
    "bayesian": posterior,
    "manifold": manifold,
    "PR-non-negative": non_negative,
}
