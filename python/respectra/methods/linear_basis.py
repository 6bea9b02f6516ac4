"""Spectra in a linear model with as many dimensions as the camera has channels."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.runtime.program import Program
from respectra.runtime.stages.projection import Projection
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.compute import Compute
from respectra.solvers.linear_model import principal_components, second_moments
from respectra.solvers.training_set import TrainingSet

# Weaker combinations of channels than this hold only float32's rounding.
_WEAKEST = 1e-5


class LinearBasis(Estimator):
    """The mix of the spectra's first principal components that has the pixel's colour.

    Maloney and Wandell, 1986, as in section 2.2.1 of Lin's thesis. `basis_` is (n_components,
    bands), by default one component for each channel. With more, the coefficients are the smallest
    against each component's spread; with fewer, colour is matched only by least squares.

    Without a camera, its sensitivities are estimated from the training pairs.
    """

    basis_: Array

    def __init__(self, n_components: int | None = None, *, camera: Any = None) -> None:
        self.n_components = n_components
        self.camera = camera

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        usual = min(training.channels, training.bands)
        wanted = usual if self.n_components is None else self.n_components
        count = whole_number("n_components", wanted, 1, training.bands)
        sensitivities = sensitivities_for(training, self.camera)
        self.basis_, spreads = principal_components(second_moments(training), count)
        scaled = self.basis_ * spreads[:, None]
        lighting = scaled @ sensitivities
        # Channels of very different gains must not look redundant.
        gains = np.linalg.norm(lighting, axis=0)
        gains[gains == 0] = 1
        matrix = np.linalg.pinv(lighting / gains, _WEAKEST) / gains[:, None] @ scaled
        return Program.of(Projection.linear(matrix))
