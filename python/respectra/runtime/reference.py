"""The float64 executor: slow and plain, and what every fast path is tested against."""

import numpy as np

from respectra._types import Array
from respectra.runtime.program import Program
from respectra.runtime.stages.stage import Stage

_BLOCK = 4096


def run(program: Program, pixels: Array, level: float = 1.0, context: Array | None = None) -> Array:
    """(..., channels) linear light to (..., bands) float64."""
    flat = np.asarray(pixels, np.float64).reshape(-1, program.channels)
    if context is not None:
        context = np.asarray(context, np.float64).reshape(-1, program.stages[0].previous)
    spectra = np.empty((len(flat), program.bands))
    for start in range(0, len(flat), _BLOCK):
        block = slice(start, start + _BLOCK)
        finite = np.isfinite(flat[block]).all(axis=1, keepdims=True)
        values = None if context is None else context[block]
        for stage in program.stages:
            values = _run_stage(stage, np.where(finite, flat[block], 0), values, level)
        spectra[block] = np.where(finite, np.asarray(values), np.nan)
    return spectra.reshape(*np.shape(pixels)[:-1], program.bands)


def _run_stage(stage: Stage, pixels: Array, previous: Array | None, level: float) -> Array:
    norm = np.abs(pixels).sum(axis=1, keepdims=True)
    allowed = np.clip(norm, *stage.brightness)
    scale = np.divide(norm, allowed, out=np.ones_like(norm), where=allowed > 0)
    divisor = np.where(scale > 0, scale, 1)
    weights, rows = stage.encode(
        pixels / divisor, None if previous is None else previous / divisor, level
    )
    if rows is None:
        mixed = weights @ stage.table
    else:
        mixed = np.einsum("nt,nto->no", weights, stage.table[rows])
    return scale * mixed if stage.skip is None else scale * mixed + pixels @ stage.skip
