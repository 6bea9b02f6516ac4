"""Choosing penalties by validation MRAE, coarse then fine. Thesis, sections 2.3.3 and 4.3."""

import bisect
from collections.abc import Callable

import numpy as np

from respectra._types import Array
from respectra.solvers.engine import Pixels

_COARSE_STEP = 3
_FINE_STEPS = np.array([2, 1, -1, -2])
# Solutions that need float64 to predict must cut the validation error to this share to be chosen.
# Gains of a few percent on CAVE and NUS do not carry over to other scenes.
_WORTH_FLOAT64 = 0.85


def strengths(weakest: int, strongest: int, per_decade: int = 2) -> Array:
    """Relative penalties between two powers of ten."""
    return np.logspace(weakest, strongest, per_decade * (strongest - weakest) + 1)


def choose(
    candidates: Array,
    validation: Pixels,
    shared: bool = False,
    tame: Callable[[Array], bool] | None = None,
) -> Array:
    """Which of the (problems, count, terms, bands) candidates is best, as (problems, bands).

    Candidates come in order of rising penalty, and a tie goes to the stronger. With `shared`, a
    problem's bands all take the same. `tame` says whether one candidate of a single problem is
    well conditioned, which is preferred.
    """
    count = candidates.shape[1]
    first = 0
    if tame is not None:
        first = bisect.bisect(range(count - 1), False, key=lambda step: tame(candidates[0, step]))

    def errors_of(chosen: Array) -> Array:
        errors = validation.errors(chosen)
        return (
            np.broadcast_to(errors.sum(axis=2, keepdims=True), errors.shape) if shared else errors
        )

    coarse = np.union1d(np.arange(first % _COARSE_STEP, count, _COARSE_STEP), count - 1)[::-1]
    errors = errors_of(candidates[:, coarse])
    preferred = errors[:, coarse >= first]
    if errors.min(axis=1).sum() < _WORTH_FLOAT64 * preferred.min(axis=1).sum():
        first, preferred = 0, errors
    best = coarse[preferred.argmin(axis=1)][:, None]
    fine = np.clip(best + _FINE_STEPS[:, None], first, count - 1)
    errors = np.hstack([preferred.min(axis=1, keepdims=True), errors_of(pick(candidates, fine))])
    return np.take_along_axis(np.hstack([best, fine]), errors.argmin(axis=1)[:, None], 1)[:, 0]


def pick(candidates: Array, steps: Array) -> Array:
    """Each band's own candidates: `steps` (problems, n, bands) give (problems, n, terms, bands)."""
    return np.take_along_axis(candidates, steps[:, :, None], axis=1)
