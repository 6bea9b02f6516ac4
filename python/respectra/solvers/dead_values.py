"""Finding the values that a faulty sensor element gave."""

import numpy as np

from respectra._types import Array
from respectra.solvers.batch import Batch
from respectra.solvers.design import Design
from respectra.solvers.engine import Engine
from respectra.solvers.losses import Guard

_PIXELS = 4096
_ROUNDS = 3
_RIDGE = 1e-8
# Values that are this common in a band are how the scene looks, as under narrow-band light.
_MOST_DEAD_SHARE = 0.2


def fit_pilot(sample: Batch, floor: float, engine: Engine) -> Array:
    """A rough (channels, bands) linear model that dead values do not disturb.

    A relative fit weighs a dead value thousands of times more than a sound one, so the first fit
    is absolute, and each relative one leaves out what the last found dead. Dark values that are
    merely the tail of the sound ones pull the model down, and are taken back in.
    """
    sample = sample[:_PIXELS]
    design = Design.linear(sample.rgb.shape[1])
    penalty = design.penalty(1.0)
    norms = [np.abs(values).sum(axis=1, dtype=float) for values in (sample.rgb, sample.spectra)]
    sizes = 0.1 + np.sum([norm / np.median(norm) for norm in norms], axis=0)
    weights = (1 if sample.weights is None else sample.weights) / sizes**2
    evened = Batch(sample.rgb, sample.spectra, weights)
    equations = engine.pixels(evened, design, Guard()).accumulate(relative=False)
    for _ in range(_ROUNDS):
        pilot = engine.solve(equations, penalty, _RIDGE * equations.diagonal)[0]
        equations = engine.pixels(sample, design, Guard(floor, pilot)).accumulate(relative=True)
        rare = equations.left_out[0] <= _MOST_DEAD_SHARE * len(sample)
    return pilot * rare
