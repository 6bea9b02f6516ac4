"""The strongest home-made rival: a parallel, fast-math numba loop over pixels."""

import numba
import numpy as np
import scipy.linalg  # noqa: F401 - loads the BLAS that numba calls, so that it can be limited
from threadpoolctl import ThreadpoolController

from benchmarks.rivals.stages import as_predict, precision
from respectra.runtime.directions import unit_vectors
from respectra.runtime.features import Radial, RootPolynomial

_BLOCK, _CHUNK = 256, 8192
_THREAD_POOLS = ThreadpoolController()
_compile = numba.njit(parallel=True, fastmath=True, error_model="numpy")


def numba_rival(model):
    """`predict(image, out=None)` for a one-stage model. Its sizes are compile-time constants."""
    (stage,) = model.program.stages
    loops = {"lattice": _lattice, "projection": _projection, "route": _route}
    return as_predict(loops[stage.kind](stage), model)


def _projection(stage):
    real = precision(stage)
    features, bands, table = stage.features, stage.outputs, stage.table.astype(real)
    terms, channels = features.terms, features.channels
    plan = features.parameters()
    numbers, slots = plan["exact_numbers"].astype(real), plan.get("slots", terms)
    radial, rooted = isinstance(features, Radial), isinstance(features, RootPolynomial)
    basis = np.atleast_2d(numbers)
    powers = numbers.ravel()
    variables = plan.get("variables", np.zeros(1, np.int32))
    steps = plan.get("products", np.zeros(0, np.int32)).reshape(-1, 3)

    @numba.njit(fastmath=True, error_model="numpy")
    def expand(tile, planes):
        count = len(tile)
        if radial:
            planes[0] = 1
            for t in range(terms - 1):
                for p in range(count):
                    square = real(0)
                    for c in range(channels):
                        square += (tile[p, c] - basis[t, c]) ** 2
                    planes[t + 1, p] = np.exp2(max(square * basis[t, channels], real(-90)))
            return
        for v in range(len(variables)):
            for p in range(count):
                value = real(0)
                if not rooted:
                    for c in range(channels):
                        value += tile[p, c] * basis[c, v]
                elif v < channels:
                    value = tile[p, v]
                else:
                    value = max(tile[p, v % channels], value) ** powers[v // channels]
                planes[variables[v], p] = value
        for target, left, right in steps:
            product, a, b = planes[target], planes[left], planes[right]
            for p in range(_BLOCK):
                product[p] = a[p] * b[p]

    @_compile
    def blocks(pixels, out):
        for chunk in numba.prange(-(-len(pixels) // _CHUNK)):
            planes = np.zeros((slots + 3, _BLOCK), real)
            spectra = np.empty((_BLOCK, bands), real)
            for start in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(pixels)), _BLOCK):
                tile = pixels[start : start + _BLOCK]
                expand(tile, planes)
                # BLAS is several times faster here than any loop that numba vectorises.
                np.dot(planes[:terms].T, table, spectra)
                target, source = out[start : start + _BLOCK].reshape(-1), spectra.reshape(-1)
                for i in range(len(target)):
                    target[i] = source[i]

    def run(pixels, out):
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            blocks(pixels, out)

    return run


def _route(stage):
    """A flat search, with pixels in the vector lanes."""
    units = unit_vectors(stage.directions.representatives).astype(np.float32)
    maps, bands = stage.table.astype(np.float32), stage.outputs

    @_compile
    def run(pixels, out):
        for block in numba.prange(-(-len(pixels) // _BLOCK)):
            tile = pixels[block * _BLOCK : (block + 1) * _BLOCK]
            r, g, b = tile[:, 0].copy(), tile[:, 1].copy(), tile[:, 2].copy()
            best, labels = np.full(len(tile), -np.inf, np.float32), np.zeros(len(tile), np.int32)
            for k in range(len(units)):
                x, y, z, label = units[k, 0], units[k, 1], units[k, 2], np.int32(3 * k)
                for p in range(len(tile)):
                    product = r[p] * x + g[p] * y + b[p] * z
                    labels[p] = label if product > best[p] else labels[p]
                    best[p] = max(product, best[p])
            for p in range(len(tile)):
                row, spectrum = labels[p], out[block * _BLOCK + p]
                for k in range(bands):
                    spectrum[k] = (
                        r[p] * maps[row, k] + g[p] * maps[row + 1, k] + b[p] * maps[row + 2, k]
                    )

    return run


def _lattice(stage):
    assert stage.layers == 1
    n, bands = stage.cells, stage.outputs
    basis, zero, one = stage.basis.astype(np.float32), np.float32(0), np.float32(1)

    @_compile
    def interpolate(pixels, table, out):
        for p in numba.prange(len(pixels)):
            r, g, b = pixels[p, 0], pixels[p, 1], pixels[p, 2]
            x = max(r * basis[0, 0] + g * basis[1, 0] + b * basis[2, 0], zero)
            y = max(r * basis[0, 1] + g * basis[1, 1] + b * basis[2, 1], zero)
            total = x + y + max(r * basis[0, 2] + g * basis[1, 2] + b * basis[2, 2], zero)
            scale = np.float32(n) / max(total, np.float32(1e-30))
            i = min(int(x * scale), n - 1)
            j = min(int(y * scale), n - 1 - i)
            across, along = x * scale - np.float32(i), y * scale - np.float32(j)
            excess = across + along - one
            here = i * (n + 1) - i * (i - 1) // 2 + j
            corner, below = here, here + n + 1 - i
            if excess > 0 and i + j < n - 1:
                corner, across, along = below + 1, one - along, one - across
            first, second, third = abs(excess) * total, across * total, along * total
            for k in range(bands):
                out[p, k] = (
                    first * table[corner, k] + second * table[below, k] + third * table[here + 1, k]
                )

    rows = stage.table.astype(np.float32)
    return lambda pixels, out: interpolate(pixels, rows, out)
