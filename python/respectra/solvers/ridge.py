"""Many ridge regressions from their normal equations."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.runtime import monomials
from respectra.solvers.compute import Compute
from respectra.solvers.design import Penalty
from respectra.solvers.engine import engine_for
from respectra.solvers.losses import checked_amounts
from respectra.solvers.normal_equations import NormalEquations

# Systems are solved side by side, in the place of bands.
_LANES = 8
_MOST_PENALTIES = 4096
# One decomposition resolves 14 decades on either side of its middle; this leaves six digits.
_WIDEST_RANGE = 1e20


def batched_ridge(
    grams: Any, rhs: Any, penalties: Any, *, threads: int | None = None, device: str | None = None
) -> Array:
    """Solve `(gram + penalty * I) x = rhs` for every system and each of its penalties.

    `grams` (..., terms, terms) are symmetric and positive semi-definite, such as `X.T @ W @ X`, and
    `rhs` is (..., terms). `penalties` (..., count) are positive. Leading axes broadcast, and the
    result is (..., count, terms) float64. Each system is decomposed once, whatever the count.

    >>> batched_ridge(np.eye(2), [2.0, 4.0], [1.0, 3.0])
    array([[1. , 2. ],
           [0.5, 1. ]])
    """
    grams, rhs = np.asarray(grams, float), np.asarray(rhs, float)
    if not rhs.ndim or not rhs.shape[-1] or grams.shape[-2:] != rhs.shape[-1:] * 2:
        raise ValueError(
            f"grams must be (..., terms, terms) and rhs (..., terms), not {grams.shape} "
            f"and {rhs.shape}"
        )
    if not (np.isfinite(grams).all() and np.isfinite(rhs).all()):
        raise ValueError("grams and rhs must be finite, but hold NaN or infinity")
    penalties = _checked_penalties(penalties)
    terms, count = rhs.shape[-1], penalties.shape[-1]
    monomials.check_terms(terms)
    leading = np.broadcast_shapes(grams.shape[:-2], rhs.shape[:-1], penalties.shape[:-1])
    systems = int(np.prod(leading))
    if not systems:
        return np.empty((*leading, count, terms))

    def in_lanes(values: Array) -> Array:
        rows = np.broadcast_to(values, (*leading, values.shape[-1])).reshape(systems, -1)
        rows = np.pad(rows, ((0, -systems % _LANES), (0, 0)), "edge")
        return rows.reshape(-1, _LANES, values.shape[-1]).swapaxes(1, 2)

    index = np.arange(terms * terms, dtype=np.int32).reshape(terms, terms)
    moments = in_lanes(grams.reshape(*grams.shape[:-2], -1))
    equations = NormalEquations(moments, index, in_lanes(rhs))
    engine = engine_for(Compute(threads, device))
    solutions = engine.path(equations, Penalty(None, np.ones(terms)), in_lanes(penalties))
    rows = np.moveaxis(solutions, -1, 1).reshape(-1, count, terms)
    return rows[:systems].reshape(*leading, count, terms)


def _checked_penalties(penalties: Any) -> Array:
    penalties = np.atleast_1d(checked_amounts(penalties, "penalties", np.shape(penalties)))
    if not 1 <= penalties.shape[-1] <= _MOST_PENALTIES:
        raise ValueError(f"each system takes 1 to {_MOST_PENALTIES} penalties, on the last axis")
    least = penalties.min(axis=-1)
    if not ((least > 0) & (penalties.max(axis=-1) <= _WIDEST_RANGE * least)).all():
        raise ValueError(
            f"a system's penalties must be positive, and within a factor of {_WIDEST_RANGE:g}; "
            "solve a wider range in two calls"
        )
    return penalties
