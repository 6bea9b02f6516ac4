"""Low-dimensional linear models of spectra, and Gaussian priors on their coefficients."""

import numpy as np

from respectra._types import Array
from respectra.runtime.stages.posterior import MOST_COMPONENTS, Posterior
from respectra.solvers.summary import DEFAULT_FLOOR
from respectra.solvers.training_set import TrainingSet

# Against the first component's: what float32 data cannot tell from zero.
_LEAST_SPREAD = 1e-5
# Surfaces need five to eight components for three channels (thesis, section 2.2.1).
_UNSEEN_COMPONENTS = 5


def principal_components(moments: Array, count: int) -> tuple[Array, Array]:
    """(count, bands) orthonormal rows for a matrix of second moments, and each one's spread."""
    values, vectors = np.linalg.eigh(moments)
    basis = vectors[:, ::-1][:, :count].T
    spreads = np.sqrt(np.maximum(values[::-1][:count], _LEAST_SPREAD**2 * values[-1]))
    return basis * np.where(basis.sum(axis=1, keepdims=True) < 0, -1, 1), spreads


def second_moments(training: TrainingSet, shaded: bool = False) -> Array:
    """The (bands, bands) mean outer product of the spectra.

    With `shaded`, each is first clipped at zero and divided by its colour's L1 norm.
    """
    darkness = DEFAULT_FLOOR * np.abs(training.preview.rgb).sum(axis=1).mean()
    moments, total = np.zeros((training.bands, training.bands)), 0.0
    for batch in training.batches():
        spectra = batch.spectra.astype(float)
        weights = np.ones(len(batch)) if batch.weights is None else batch.weights
        scales = np.sqrt(weights)
        if shaded:
            # Nearly black pixels are mostly noise, so count for less.
            norms = np.einsum("ij->i", np.abs(batch.rgb), dtype=float)
            scales /= np.maximum(norms, darkness)
            weights = (scales * norms) ** 2
            np.maximum(spectra, 0, out=spectra)
        spectra *= scales[:, None]
        moments += spectra.T @ spectra
        total += weights.sum()
    if not moments.any():
        raise ValueError(
            "the training spectra have no positive value; pass radiance or reflectance"
        )
    return moments / total


def usual_components(training: TrainingSet) -> tuple[int, int]:
    """The default size of a model with a posterior, and the largest."""
    most = min(training.bands, MOST_COMPONENTS)
    return min(training.channels + _UNSEEN_COMPONENTS, most), most


def posterior(
    moments: Array,
    components: int,
    sensitivities: Array,
    lights: Array,
    light_costs: Array,
    noise: float,
) -> Posterior:
    """The stage for surfaces with these second moments, seen under (count, bands) `lights`.

    `noise` is each channel's standard deviation, against its typical value.
    """
    if not 1e-5 <= noise <= 1:
        raise ValueError(f"noise must be from 1e-5 to 1, not {noise!r}")
    basis, spreads = principal_components(moments, components)
    table = spreads[0] * basis * lights[:, None]
    typical = np.sqrt(np.einsum("bc,bd,dc->c", sensitivities, moments, sensitivities))
    return Posterior(
        table=table.reshape(-1, len(moments)),
        basis=basis,
        spreads=spreads / spreads[0],
        responses=table @ sensitivities,
        light_costs=light_costs,
        noise=noise * np.maximum(typical, 1e-3 * typical.max()),
    )
