"""The linear term in a pixel's neighbours that best explains a regression's residual."""

import numpy as np

from respectra._core.prediction import subtract_neighbours
from respectra._types import Array
from respectra.runtime import cpu
from respectra.runtime.program import Program
from respectra.solvers.batch import Batch
from respectra.solvers.training_set import TrainingSet

_SAMPLE_VALUES = 2**21
_LEAST_PER_TERM = 32
# Against the mean of the Gram matrix's diagonal. Less would let terms cancel past float32.
_PENALTIES = 10.0 ** np.arange(-5, 2)


def neighbour_matrix(
    centre: Program,
    training: TrainingSet,
    validation: TrainingSet,
    halo: int,
    relative: bool,
    seed: int | None,
) -> Array:
    """(terms, bands) on the pixel, then on each neighbour less the pixel, to add to `centre`.

    It minimises squared errors, `relative` or not, with the penalty of least validation MRAE. It is
    zero if no penalty improves on `centre`.
    """
    random, floor = np.random.default_rng(seed), training.summary.floor
    sample = _stacked_sample(training, halo, random)
    residuals = _residuals(centre, sample)
    scales = np.ones_like(residuals)
    if relative:
        # An error many times the value itself is a dead or noisy band, not a lesson.
        scales /= np.maximum(np.maximum(sample.spectra, floor), np.abs(residuals))
    if sample.weights is not None:
        scales *= np.sqrt(sample.weights)[:, None]
    terms = sample.rgb.shape[1]
    candidates = np.zeros((len(_PENALTIES) + 1, terms, centre.bands))
    for band, scale in enumerate(scales.T):
        rows = sample.rgb * scale[:, None]
        values, axes = np.linalg.eigh(rows.T @ rows)
        moments = (residuals[:, band] * scale) @ rows @ axes
        candidates[1:, :, band] = moments / (values + values.mean() * _PENALTIES[:, None]) @ axes.T

    held = _stacked_sample(validation, halo, random)
    prices = (held.spectra > 0) / np.maximum(held.spectra, floor)
    prices = prices if held.weights is None else prices * held.weights[:, None]
    residuals = _residuals(centre, held)
    errors = [np.vdot(np.abs(residuals - held.rgb @ matrix), prices) for matrix in candidates]
    return candidates[np.argmin(errors)]


def _stacked_sample(data: TrainingSet, halo: int, random: np.random.Generator) -> Batch:
    """Pixels from every image, whose `rgb` is the colour and then its neighbours' differences."""
    terms = (2 * halo + 1) ** 2 * data.channels
    share = min(max(_SAMPLE_VALUES / terms, _LEAST_PER_TERM * terms) / data.count, 1)
    batches = []
    for image in data.images():
        places = np.flatnonzero(image.valid)
        places = random.choice(places, int(np.ceil(share * len(places))), replace=False)
        chosen = np.unravel_index(places, image.valid.shape)
        stacks = np.empty((*image.valid.shape, terms), np.float32)
        stacks[..., : data.channels] = image.rgb
        subtract_neighbours(np.ascontiguousarray(image.rgb, np.float32), halo, stacks)
        weights = None if image.weights is None else image.weights[chosen]
        batches.append(Batch(stacks[chosen].astype(float), image.spectra[chosen], weights))
    return Batch.joined(batches)


def _residuals(centre: Program, sample: Batch) -> Array:
    return sample.spectra - cpu.run(centre, sample.rgb[:, : centre.channels], dtype=np.float64)
