"""Models for any camera and light, learnt from the bundled prior instead of measured spectra."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.base import Model
from respectra.methods.calibration import Calibration, sample_size
from respectra.optics.balance import bare_camera, lit_camera
from respectra.optics.camera import Camera
from respectra.optics.metamers import WEAKEST_RESPONSE
from respectra.optics.prior import SurfacePrior, common_lights
from respectra.optics.resampling import interpolation_matrix
from respectra.runtime import model_file
from respectra.runtime.stages.correction import Correction
from respectra.solvers.batch import Batch
from respectra.solvers.network_examples import Examples
from respectra.solvers.network_fit import Design, chromaticity_basis
from respectra.solvers.network_training import Trainee
from respectra.solvers.summary import Summary

PRIOR_PATH = Path(__file__).parents[1] / "data" / "prior.npz"
DEFAULT_NOISE = 0.01

_HIDDEN, _STEPS, _DECAY, _CELLS = (48, 48), 2500, 0.03, 96
_EXAMPLES_PER_STEP = 16
# The prior has no detail finer than 10 nm, so denser grids are learnt on this many wavelengths.
_MOST_KNOTS = 96
# Combinations of channels weaker than this many times the noise are not matched exactly.
_NOISE_MARGIN = 3
_KEPT_COLOURS = 2048


class CameraModel(Model):
    """A network that `for_camera` or `for_chart` trained on the bundled prior."""


def for_camera(
    camera: Any,
    illuminant: Any = "D65",
    white: Any = 1.0,
    *,
    noise: float = DEFAULT_NOISE,
    random_state: int | None = 0,
    threads: int | None = None,
) -> CameraModel:
    """A model for a camera with 1 to 32 channels, on its own wavelengths, with no training data.

    `camera` is a `Camera` within 360-1000 nm, a name that `Camera.named` knows, or "srgb".

    With an `illuminant` (a CIE name, kelvin, or `(wavelengths, power)`), the model gives
    reflectance. `white` is then the value of a perfect white reflector in the images, as a number
    or one for each channel; None means unbalanced, with its largest channel at 1. The model's
    `camera` includes both. With `illuminant=None` the light is unknown, and the model gives
    radiance from the camera's own, unbalanced values.

    `noise` is the sensor's typical standard deviation, as a share of a pixel's value. Spectra
    give back the pixel's colour. With more than three channels, that leaves out any combination
    of them too weak to rise above the noise.
    """
    camera = bare_camera(camera)
    if not 0 <= noise <= 0.3:
        raise ValueError(f"noise is a share of the pixel's value, from 0 to 0.3, not {noise}")
    if illuminant is not None:
        camera = lit_camera(camera, illuminant, white)
    elif white is not None and np.any(np.not_equal(white, 1)):
        raise ValueError(
            "white has no meaning under an unknown light; name the illuminant, or leave white out "
            "and give the camera's unbalanced values"
        )
    random = np.random.default_rng(random_state)
    return from_prior(bundled_prior(), camera, illuminant is not None, noise, random, threads)


@cache
def bundled_prior() -> SurfacePrior:
    return model_file.read(PRIOR_PATH)


def from_prior(
    prior: SurfacePrior,
    camera: Camera,
    lit: bool,
    noise: float,
    random: np.random.Generator,
    threads: int | None = None,
    effort: int = 1,
) -> CameraModel:
    """The model for a camera that observes reflectance if it is `lit`, or else radiance.

    `effort` multiplies the steps, and the networks that a lattice averages.
    """
    knots = _knots(prior, camera.wavelengths)
    refinement = interpolation_matrix(knots, camera.wavelengths)
    coarse = Camera(knots, refinement @ camera.sensitivities, srgb=camera.srgb)
    steps = effort * _STEPS
    spectra = prior.pixels(_EXAMPLES_PER_STEP * steps, knots, random)
    if not lit:
        spectra *= common_lights(len(spectra), knots, random)
    sample = Batch(_noisy(coarse.observe(spectra), noise, random), spectra)

    preview = sample[:_KEPT_COLOURS]
    design = Design(chromaticity_basis(coarse, preview.rgb), None, _HIDDEN, steps, threads)
    examples = Examples.of(sample, Summary.of(preview).floor)
    trainees = [Trainee(_DECAY, len(examples))] * (effort if camera.channels == 3 else 1)
    networks = design.train(examples, trainees, random)
    weakest = max(_NOISE_MARGIN * noise if camera.channels > 3 else 0, WEAKEST_RESPONSE)
    correction = Correction.of(coarse.sensitivities, weakest)
    program = design.program(networks, correction, _CELLS, 1).fold(refinement)

    model = CameraModel(camera=camera)._adopt(program, None, "reflectance" if lit else "radiance")
    model.colours_ = preview.rgb.copy()
    # The networks are far too small to remember single examples, so these serve as new ones.
    tried = preview[: sample_size(camera.bands)]
    estimates = model.predict(tried.rgb, threads=threads)
    errors, groups = tried.spectra @ refinement - estimates, np.zeros(len(tried))
    model.calibration_ = Calibration(tried.rgb, estimates, errors, groups, camera)
    return model


def _knots(prior: SurfacePrior, wavelengths: Array) -> Array:
    low, high = prior.wavelengths[[0, -1]]
    if wavelengths[0] < low or wavelengths[-1] > high:
        raise ValueError(
            f"the camera spans {wavelengths[0]:g}-{wavelengths[-1]:g} nm, but the prior only "
            f"{low:g}-{high:g} nm; use camera.resample(wavelengths) within that range"
        )
    if len(wavelengths) <= _MOST_KNOTS:
        return wavelengths
    return wavelengths[np.linspace(0, len(wavelengths) - 1, _MOST_KNOTS).round().astype(int)]


def _noisy(rgb: Array, noise: float, random: np.random.Generator) -> Array:
    """Between noise in proportion to each channel, and noise that is the same in all."""
    magnitudes = np.abs(rgb)
    typical = np.maximum(magnitudes.mean(axis=0), 1e-30)
    spreads = (magnitudes + typical * (magnitudes / typical).mean(axis=1, keepdims=True)) / 2
    return rgb + noise * spreads * random.standard_normal(rgb.shape, np.float32)
