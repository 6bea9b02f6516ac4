"""The most probable light and surface for each pixel."""

from dataclasses import replace
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.settings import whole_number
from respectra.optics.illuminants import illuminant_power
from respectra.optics.resampling import DEFAULT_WAVELENGTHS
from respectra.runtime import cpu
from respectra.runtime.program import Program
from respectra.runtime.stages.posterior import MOST_LIGHTS
from respectra.solvers import linear_model
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

# From tungsten to blue sky, evenly in reciprocal temperature.
_KELVIN = 1 / np.linspace(1 / 2800, 1 / 20_000, 16)
# With its intensity, a light has three dimensions.
_LIGHT_SHAPES = 2
_DRAWS = 4096


class BayesianRecovery(Estimator):
    """The joint maximum of the posterior over a pixel's light and reflectance, and their product.

    Brainard and Freeman, 1997, as in section 2.2.2 of Lin's thesis. Both have linear models with
    Gaussian priors, truncated so that no band is negative. The light's intensity has no prior,
    which makes the result exposure invariant. Its shape has two dimensions, which are searched at
    `n_lights` points, kept as `lights_`; for each, the reflectance is solved exactly.

    `illuminants` is (count, bands), the lights to learn that prior from: by default, black bodies
    from 2,800 to 20,000 K. The training spectra are taken to be lit by their mean. `n_components`
    is the size of the reflectance's model, by default five more than the channels, and `noise` is
    each channel's standard deviation against its typical value.

    Without a camera, its sensitivities are estimated from the training pairs.
    """

    lights_: Array

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_lights: int = 32,
        illuminants: Any = None,
        noise: float = 1e-3,
        camera: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_lights = n_lights
        self.illuminants = illuminants
        self.noise = noise
        self.camera = camera

    def decompose(self, rgb: Any, encoding: str | None = None) -> tuple[Array, Array]:
        """The illuminant and the reflectance, each (..., bands), whose product is `predict(rgb)`.

        Illuminants have a mean near 1, so the reflectance carries the shading and the exposure.
        """
        spectra = self.predict(rgb, encoding=encoding)
        stage: Any = self.program.stages[0]
        # Only the first coefficient, which is positive, reaches these two outputs.
        marks = np.zeros((len(self.lights_), len(stage.basis), 2))
        marks[:, 0] = np.c_[np.ones(len(marks)), np.arange(len(marks))]
        labeller = Program.of(replace(stage, table=marks.reshape(-1, 2)))
        weight, scaled = np.moveaxis(
            cpu.run(labeller, rgb, encoding=encoding, srgb=self.srgb), -1, 0
        )
        labels = np.divide(scaled, weight, out=np.zeros_like(weight), where=weight > 0)
        lights = self.lights_.astype(np.float32)[np.rint(labels).astype(int)]
        return np.where(np.isnan(spectra), np.nan, lights), spectra / lights

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        usual, most = linear_model.usual_components(training)
        wanted = usual if self.n_components is None else self.n_components
        count = whole_number("n_components", wanted, 1, most)
        n_lights = whole_number("n_lights", self.n_lights, 1, MOST_LIGHTS)
        sensitivities = sensitivities_for(training, self.camera)
        lights, costs = _likely_lights(self._known_lights(training), n_lights)
        moments = linear_model.second_moments(training, shaded=True)
        # Every light makes a typical surface equally bright, so that none wins by intensity.
        typical = np.sqrt(np.diag(moments)) / lights[0]
        brightness = np.abs((lights * typical) @ sensitivities).sum(axis=1, keepdims=True)
        self.lights_ = lights * brightness[0] / brightness
        moments /= np.outer(lights[0], lights[0])
        return Program.of(
            linear_model.posterior(moments, count, sensitivities, self.lights_, costs, self.noise)
        )

    def _known_lights(self, training: TrainingSet) -> Array:
        if self.illuminants is not None:
            lights = checked_array(self.illuminants, "illuminants", (None, training.bands))
            if lights.min() < 0 or not (lights.any(axis=0).all() and lights.any(axis=1).all()):
                raise ValueError("illuminants must not be negative, nor all dark in any band")
            return lights
        grid = training.wavelengths
        if grid is None:
            grid = np.linspace(DEFAULT_WAVELENGTHS[0], DEFAULT_WAVELENGTHS[-1], training.bands)
        return np.array([illuminant_power(kelvin, grid) for kelvin in _KELVIN])


def _likely_lights(known: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` positive lights spread over the prior, the mean first, and each one's cost."""
    from scipy.stats import norm, qmc

    shapes = known / known.mean(axis=1, keepdims=True)
    mean = shapes.mean(axis=0)
    _, strengths, axes = np.linalg.svd(shapes - mean, full_matrices=False)
    axes = (strengths[:, None] * axes)[:_LIGHT_SHAPES] / np.sqrt(len(shapes))
    draws = norm.ppf(qmc.Halton(len(axes), scramble=False).random(_DRAWS)[1:])
    draws = np.vstack([np.zeros(len(axes)), draws])
    lights = mean + draws @ axes
    kept = np.flatnonzero((lights > 0).all(axis=1))[:count]
    return lights[kept], np.square(draws[kept]).sum(axis=1)
