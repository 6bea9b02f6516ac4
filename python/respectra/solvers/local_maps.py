"""Thousands of small linear regressions at once. Thesis, sections 2.4.2 and 5.3."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.solvers.batch import Batch
from respectra.solvers.compute import Compute
from respectra.solvers.design import Design, Penalty
from respectra.solvers.engine import Engine, Pixels, engine_for
from respectra.solvers.losses import RELATIVE_LOSSES, Guard, checked_amounts, checked_loss
from respectra.solvers.penalty_search import choose, pick, strengths
from respectra.solvers.progress import progress
from respectra.solvers.relad import Relad

_RIDGE_STRENGTHS = strengths(-8, 1)
_LASSO_STRENGTHS = strengths(-4, 0, per_decade=1)
_FINAL_ITERATIONS = 8
# Maps are fitted in blocks of about this many coefficients, so that their candidates stay in cache.
_BLOCK_VALUES = 2**15


@dataclass(frozen=True)
class LocalMaps:
    """`maps` (problems, channels, bands) and their relative `penalties` (problems, bands)."""

    maps: Array
    penalties: Array


def fit_local_maps(
    training: Batch,
    members: Any,
    validation: Batch | None = None,
    validation_members: Any = None,
    *,
    loss: str = "rels",
    penalty: Any = None,
    prior: Any = None,
    floor: float = 0.0,
    compute: Compute | None = None,
) -> LocalMaps:
    """A linear map from colours to spectra for each row of `members`, which numbers its pixels.

    Args:
        members, validation_members: (problems, any) integers.
        penalty: One number or (problems, bands), as a share of each Gram matrix's trace (for RELAD,
            of the amount that rivals the errors). None chooses each by its own validation MRAE.
        prior: (channels, bands) or (problems, channels, bands), which penalties shrink towards.
        floor: The least divisor of a relative error, in the spectra's units.
    """
    loss, engine = checked_loss(loss), engine_for(compute or Compute())
    members = _checked_members(members, "members", len(training))
    shape = (len(members), training.rgb.shape[1], training.spectra.shape[1])
    design, guard = Design.linear(shape[1]), Guard(float(checked_amounts(floor, "floor")))
    if prior is not None:
        prior = np.broadcast_to(np.asarray(prior, float), shape)
    if penalty is not None:
        penalty = checked_amounts(penalty, "penalty", shape[::2])
    elif validation is None or validation_members is None or len(validation_members) != shape[0]:
        raise ValueError("pass a penalty, or validation pixels and a row of members for each map")
    else:
        validation = validation.contiguous()
        validation_members = _checked_members(
            validation_members, "validation_members", len(validation)
        )
    training, result = training.contiguous(), LocalMaps(np.empty(shape), np.empty(shape[::2]))
    step = max(_BLOCK_VALUES // (shape[1] * shape[2]), 64)
    for start in progress(range(0, len(members), step), "local maps"):
        block = slice(start, start + step)
        pixels = engine.pixels(training, design, guard, members[block])
        shrink = Penalty(None, np.ones(shape[1]), None if prior is None else prior[block])
        if penalty is None and validation is not None:
            judge = engine.pixels(validation, design, guard, validation_members[block])
        else:
            judge = penalty[block]
        fit = _relad if loss == "relad" else _ridge
        result.maps[block], result.penalties[block] = fit(engine, pixels, shrink, judge, loss)
    return result


def _ridge(
    engine: Engine, pixels: Pixels, penalty: Penalty, judge: Pixels | Array, loss: str
) -> tuple[Array, Array]:
    """Maps and their penalties. `judge` is the validation pixels, or the penalties themselves."""
    equations = pixels.accumulate(loss in RELATIVE_LOSSES)
    unit = penalty.unit(equations.diagonal)[:, None]
    if isinstance(judge, np.ndarray):
        return engine.solve(equations, penalty, judge[:, None] * unit), judge
    candidates = engine.path(equations, penalty, _RIDGE_STRENGTHS[:, None] * unit)
    chosen = choose(candidates, judge, shared=loss == "ls")
    return pick(candidates, chosen[:, None])[:, 0], _RIDGE_STRENGTHS[chosen]


def _relad(
    engine: Engine, pixels: Pixels, penalty: Penalty, judge: Pixels | Array, loss: str
) -> tuple[Array, Array]:
    relad = Relad(engine, pixels, penalty)
    if isinstance(judge, np.ndarray):
        penalties, start = judge, relad.start(judge[:, None])
    else:
        candidates = relad.path(_LASSO_STRENGTHS)
        chosen = choose(candidates, judge)
        penalties, start = _LASSO_STRENGTHS[chosen], pick(candidates, chosen[:, None])[:, 0]
    amounts = (penalties * relad.unit)[:, None]
    return relad.descend(start, amounts, range(_FINAL_ITERATIONS)), penalties


def _checked_members(members: Any, name: str, pixels: int) -> Array:
    members = np.asarray(members)
    if members.ndim != 2 or members.dtype.kind not in "iu" or not members.size:
        raise ValueError(f"{name} must be a (problems, size) array of integers")
    if not 0 <= members.min() <= members.max() < min(pixels, 2**31):
        raise ValueError(f"{name} must number pixels from 0 to {pixels - 1}")
    return members
