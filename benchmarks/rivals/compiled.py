"""The strongest home-made rival: a parallel, fast-math numba loop over pixels."""

import numba
import numpy as np

from benchmarks.rivals.stages import as_predict, precision
from respectra.runtime.features import Radial, RootPolynomial
from respectra.runtime.stages.lattice import Lattice

_BLOCK = 64
_compile = numba.njit(parallel=True, fastmath=True, error_model="numpy")


def numba_rival(model):
    """`predict(image, out=None)` for a one-stage model. Its sizes are compile-time constants."""
    (stage,) = model.program.stages
    return as_predict((_lattice if isinstance(stage, Lattice) else _projection)(stage), model)


def _projection(stage):
    real = precision(stage)
    features, bands, table = stage.features, stage.outputs, stage.padded_table(real)
    terms, channels, width = features.terms, features.channels, table.shape[1]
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
            for p in range(_BLOCK):
                planes[target, p] = planes[left, p] * planes[right, p]

    @_compile
    def run(pixels, out):
        for block in numba.prange(-(-len(pixels) // _BLOCK)):
            start = block * _BLOCK
            tile = pixels[start : start + _BLOCK]
            planes = np.zeros((slots + 3, _BLOCK), real)
            expand(tile, planes)
            spectrum = np.empty(width, real)
            for p in range(len(tile)):
                spectrum[:] = 0
                for t in range(terms):
                    weight = planes[t, p]
                    for b in range(width):
                        spectrum[b] += weight * table[t, b]
                for b in range(bands):
                    out[start + p, b] = spectrum[b]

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
