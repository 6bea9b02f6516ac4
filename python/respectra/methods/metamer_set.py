"""The most probable spectrum among those that have the pixel's colour."""

from typing import Any

import numpy as np

from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.runtime.program import Program
from respectra.solvers import linear_model
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

# Colour is then missed by the square of this, times the slope of the prior. It grows with the root
# of the channels, as their rounding to float32 does.
_NOISE = 3e-5


class MetamerSetRecovery(Estimator):
    """Maximises a Gaussian prior over the pixel's metamer set: the non-negative spectra in a linear
    model of `n_components` that have its colour. The default is five more than the channels.

    Morovic and Finlayson, 2006, as in section 2.2.3 of Lin's thesis. Shading is unknown, so the
    prior is on spectra at unit brightness, and the result is exposure invariant. A colour whose set
    is empty gets the non-negative spectrum of the model with the nearest colour.

    Without a camera, its sensitivities are estimated from the training pairs.
    """

    def __init__(self, n_components: int | None = None, *, camera: Any = None) -> None:
        self.n_components = n_components
        self.camera = camera

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        usual, most = linear_model.usual_components(training)
        wanted = usual if self.n_components is None else self.n_components
        count = whole_number("n_components", wanted, 1, most)
        sensitivities = sensitivities_for(training, self.camera)
        moments = linear_model.second_moments(training, shaded=True)
        light, noise = np.ones((1, training.bands)), _NOISE * np.sqrt(training.channels)
        return Program.of(
            linear_model.posterior(moments, count, sensitivities, light, np.zeros(1), noise)
        )
