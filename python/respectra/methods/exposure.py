"""Making any model cope with a change of exposure.

Lin, *A Practical Study on Recovering Spectra from RGB Images*, 2023, sections 6.4 and 6.5.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.base import Model
from respectra.methods.settings import whole_number
from respectra.methods.wrapper import Wrapper
from respectra.optics.encodings import decode
from respectra.runtime import backends
from respectra.runtime.program import Program
from respectra.solvers.batch import Image
from respectra.solvers.compute import Compute
from respectra.solvers.summary import DEFAULT_FLOOR
from respectra.solvers.training_set import TrainingSet

_IMAGE_COPIES = 4


class ChromaticityMapping(Wrapper):
    """`norm * model(pixel / norm)`, with the pixel's L1 norm: exactly exposure invariant.

    `fit` trains a copy of `model` on colours and spectra divided by that norm. Around a model that
    is already fitted it works at once, by showing the model every pixel at the median brightness
    of its training colours, `brightness_`. A per-pixel model runs no slower.

    >>> from respectra import PolynomialRegression
    >>> ChromaticityMapping(PolynomialRegression(order=3))
    ChromaticityMapping(model=PolynomialRegression(order=3))
    """

    brightness_: float

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        if self.per_pixel:
            return super().image_options(rgb, encoding)
        return super().image_options(_Chromaticities(rgb, encoding, self.srgb, self.brightness_))

    def reference(self, rgb: Array, **options: Any) -> Array:
        if self.per_pixel or self._needs_truth:
            return super().reference(rgb, **options)
        colours, scales = _separated(np.asarray(rgb, np.float64), self.brightness_)
        return super().reference(colours, **options) * scales

    def _run(self, pixels: Array, **options: Any) -> Any:
        if self.per_pixel:
            return super()._run(pixels, **options)
        shape = (*pixels.shape[:-1], self.bands)
        out = backends.prepare_output(pixels, shape, options.pop("out"), options.pop("dtype", None))
        linear = decode(backends.to_host(pixels), options.pop("encoding"), self.srgb)
        colours, scales = _separated(linear, self.brightness_)
        # float16 could not hold the spectra of colours far from their own brightness.
        direct = out if out.itemsize > 2 else None
        spectra = super()._run(backends.like(pixels, colours), out=direct, encoding=None, **options)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.multiply(spectra, backends.like(pixels, scales), out=out, casting="same_kind")

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        darkness = DEFAULT_FLOOR * float(np.abs(training.preview.rgb).sum(axis=1).mean())
        normalise = partial(_normalised, darkness=darkness)
        held_out = None if validation is None else validation.mapped(normalise)
        self._fit_model(training.mapped(normalise), held_out, compute)
        return self._at_brightness(self.model_, 1.0)

    def _from_fitted(self, model: Model) -> Program:
        colours = np.ones((1, 1)) if model.colours_ is None else model.colours_
        return self._at_brightness(model, float(np.median(np.abs(colours).sum(axis=1))))

    def _at_brightness(self, model: Model, brightness: float) -> Program:
        self.brightness_ = brightness
        return model.program.continued(brightness, brightness) if model.per_pixel else model.program


class ExposureAugmentation(Wrapper):
    """Trains a copy of `model` on data scaled by gains from `1 / beta` to `beta`, log-uniformly.

    A per-pixel model gets a gain for each pixel. One that looks beyond the pixel gets a gain for
    each image, and `HSCNNR` a new one for every patch at every step. The data is used `n_copies`
    times: by default once, or four times if whole images share a gain.

    The result is only roughly exposure invariant, and only within that range.
    """

    def __init__(
        self,
        model: Model,
        beta: float = 10.0,
        *,
        n_copies: int | None = None,
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.beta = beta
        self.n_copies = n_copies
        self.random_state = random_state
        super().__init__(model, camera=camera)

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        if not 1 <= self.beta < math.inf:
            raise ValueError(f"beta must be a finite number of at least 1, not {self.beta!r}")
        if self._innermost_takes("exposure_range"):
            return self._fit_model(training, validation, compute, exposure_range=self.beta)
        per_pixel = self.per_pixel or self._needs_truth
        usual = 1 if per_pixel else _IMAGE_COPIES
        copies = whole_number("n_copies", usual if self.n_copies is None else self.n_copies)
        seed = int(np.random.default_rng(self.random_state).integers(2**32))
        variants = [
            partial(_exposed, beta=self.beta, seed=seed, per_pixel=per_pixel, share=share)
            for share in zip(
                np.arange(copies) / copies, np.arange(1, copies + 1) / copies, strict=True
            )
        ]
        held_out = None if validation is None else validation.mapped(*variants)
        return self._fit_model(training.mapped(*variants), held_out, compute)


def _exposed(
    image: Image, beta: float, seed: int, per_pixel: bool, share: tuple[float, float]
) -> Image:
    """One copy of an image, with gains from its own `share` of the range."""
    shape = image.valid.shape if per_pixel else ()
    draws = np.random.default_rng([seed, image.number]).uniform(*share, (*shape, 1))
    gains = (beta ** (2 * draws - 1)).astype(np.float32)
    return replace(image, rgb=image.rgb * gains, spectra=image.spectra * gains)


def _normalised(image: Image, darkness: float) -> Image:
    """Dividing would give the noise of nearly black pixels full weight, so they keep less."""
    colours, norms = _separated(image.rgb, 1.0)
    weights = np.where(image.valid, np.minimum(norms[..., 0] / darkness, 1) ** 2, 0)
    weights = weights if image.weights is None else weights * image.weights
    return replace(image, rgb=colours, spectra=image.spectra / norms, weights=weights)


def _separated(linear: Array, brightness: float) -> tuple[Array, Array]:
    """Colours of this L1 norm, or black, and the (..., 1) factors that give the pixels back."""
    with np.errstate(over="ignore", invalid="ignore"):
        # Channel by channel, so that the order of the sum does not depend on the strides.
        scales = np.asarray(sum(np.abs(np.moveaxis(linear, -1, 0))))[..., None] / brightness
        return linear / np.where(scales > 0, scales, 1), scales


class _Chromaticities:
    """An image at one brightness throughout, read only where it is sliced."""

    def __init__(self, image: Any, encoding: str | None, srgb: bool, brightness: float) -> None:
        self._image = image if hasattr(image, "shape") else np.asarray(image)
        self._encoding, self._srgb, self._brightness = encoding, srgb, brightness
        self.shape = self._image.shape

    def __getitem__(self, index: Any) -> Array:
        linear = decode(self._image[index], self._encoding, self._srgb)
        return _separated(linear, self._brightness)[0]
