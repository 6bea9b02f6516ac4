"""Reflectance from white-balanced colours, and the light that explains the image.

Nguyen, Prasad and Brown, *Training-Based Spectral Reconstruction from a Single RGB Image*,
ECCV 2014.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.methods.estimator import Estimator
from respectra.methods.rbf_network import RBFNetwork
from respectra.methods.spatial import Index, SpatialModel, run_on_host
from respectra.optics.encodings import decode
from respectra.runtime import cpu
from respectra.runtime.level import sample_slices
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape
from respectra.runtime.stages.relay import Relay
from respectra.solvers.batch import Batch
from respectra.solvers.camera_check import sensitivities_for
from respectra.solvers.compute import Compute
from respectra.solvers.linear_model import principal_components
from respectra.solvers.training_set import TrainingSet

# Shades of grey: Finlayson and Trezzi, 2004.
_MINKOWSKI = 5
_PER_IMAGE = 4096
_LEAST_SAMPLES = 2**16
_LIGHT_COMPONENTS = 6
# The price of a light one standard deviation from the prior, against the relative colour error.
_LIGHT_PRICE = 1e-3
# No channel or band of a white counts as darker than this, against the brightest.
_DARKEST = 1e-3


class WhiteBalancedRBF(SpatialModel, Estimator):
    """A radial network from white-balanced colour to reflectance, times the image's own light.

    Each image is balanced by shades of grey. Its light is the one, in a linear model of the
    training lights, under which the recovered reflectances best give the image's colours. So
    `predict` needs a whole scene, and scaling the image scales its spectra.

    `illuminants` is (images, bands), each training image's light, at any scale. Without it, shades
    of grey estimates that too, band by band. `n_centres`, `width` and `loss` are `RBFNetwork`'s.

    `image_options(rgb)` gives the `white` and `illuminant` that `predict` would use; either may be
    passed to it instead.
    """

    reflectance_: Program
    sensitivities_: Array
    light_basis_: Array

    def __init__(
        self,
        n_centres: int = 45,
        *,
        width: float = 4.0,
        loss: str = "rels",
        illuminants: Any = None,
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_centres = n_centres
        self.width = width
        self.loss = loss
        self.illuminants = illuminants
        self.camera = camera
        self.random_state = random_state

    @property
    def per_pixel(self) -> bool:
        return False

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        return self._completed(rgb if hasattr(rgb, "shape") else np.asarray(rgb), encoding, {})

    def reflectance(self, rgb: Any, encoding: str | None = None) -> Array:
        """The (..., bands) reflectances alone, where the image's white is about 1."""
        return self.predict(rgb, encoding=encoding, illuminant=np.ones(self.bands))

    def _completed(self, pixels: Array, encoding: Any, options: dict[str, Any]) -> dict[str, Any]:
        batch = spectra_shape(pixels.shape, self.channels, self.bands)[:-3]
        sizes = {"white": self.channels, "illuminant": len(self.sensitivities_)}
        for name in options.keys() - sizes:
            raise TypeError(f"WhiteBalancedRBF has no option {name!r}; it has white and illuminant")
        found = {name: np.empty((*batch, size)) for name, size in sizes.items()}
        for name, given in options.items():
            shape = found[name].shape if np.ndim(given) > 1 else (sizes[name],)
            found[name][...] = checked_array(given, name, shape)
        if "white" in options and (found["white"] <= 0).any():
            raise ValueError("white must be positive in every channel")
        for index in np.ndindex(batch) if len(options) < len(sizes) else ():
            sample = pixels[index + sample_slices(pixels.shape[len(index) :])]
            colours = decode(sample, encoding, self.srgb).reshape(-1, self.channels)
            colours = np.ascontiguousarray(colours[np.isfinite(colours).all(axis=1)], float)
            if "white" not in options:
                found["white"][index] = _shades_of_grey(colours)
            if "illuminant" not in options:
                found["illuminant"][index] = self._light(colours, found["white"][index])
        return found

    def _light(self, colours: Array, white: Array) -> Array:
        """Minimises the colour error, plus a price on leaving the training lights' model."""
        balanced = colours / white
        total = np.square(balanced).sum()
        if not total:
            return np.zeros(len(self.sensitivities_))
        surfaces = cpu.run(self.reflectance_, balanced, dtype=np.float64)
        # One large product would wake BLAS's threads, which then spin on the cores that predict.
        parts = np.array_split(np.c_[surfaces, balanced], 1 + len(colours) // 128)
        bands = len(self.sensitivities_)
        products = sum(part[:, :bands].T @ part for part in parts) / total
        seen = self.sensitivities_ * white.max() / white
        gram = products[:, :bands] * (seen @ seen.T)
        moments = np.einsum("bc,bc->b", products[:, bands:], seen)
        basis = self.light_basis_
        # The first component is the intensity, which has no prior.
        prices = np.diag(np.r_[1e-12, np.full(len(basis) - 1, _LIGHT_PRICE)])
        light = np.linalg.solve(basis @ gram @ basis.T + prices, basis @ moments) @ basis
        return np.maximum(light, 0) * white.max()

    def _context(
        self, window: Array, index: Index, compute: Compute | None, **options: Any
    ) -> Array:
        # A whole row of factors keeps NumPy's innermost loop long.
        whites = np.tile(options["white"][index].astype(window.dtype), (window.shape[1], 1))
        radiance = _lit(self.reflectance_, options["illuminant"][index].tobytes())
        return run_on_host(radiance, window / whites, compute)

    def _fit(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> Program:
        self.sensitivities_ = sensitivities_for(training, self.camera)
        scenes = len({strip.scene for strip in training.strips})
        samples = training.sample_per_image(
            max(_PER_IMAGE, _LEAST_SAMPLES // scenes), self.random_state
        )
        known: Any = [None] * len(samples)
        if self.illuminants is not None:
            known = checked_array(self.illuminants, "illuminants", (len(samples), training.bands))
        balanced, lights = zip(*map(_balanced, samples, known), strict=True)
        network = RBFNetwork(
            self.n_centres, width=self.width, loss=self.loss, random_state=self.random_state
        )
        weights = [1.0 if part.weights is None else part.weights for part in balanced]
        colours, surfaces = [part.rgb for part in balanced], [part.spectra for part in balanced]
        network.fit(colours, surfaces, sample_weight=weights, threads=compute.threads)
        self.reflectance_ = network.program
        shapes = np.array(lights)
        count = min(_LIGHT_COMPONENTS, *shapes.shape)
        basis, spreads = principal_components(shapes.T @ shapes / len(shapes), count)
        self.light_basis_ = basis * spreads[:, None]
        return Program.of(Relay.identity(training.channels, training.bands))


@lru_cache(maxsize=4)
def _lit(reflectance: Program, light: bytes) -> Program:
    """The program with a float64 light folded in, which an image's tiles share."""
    return reflectance.fold(np.diag(np.frombuffer(light)))


def _balanced(sample: Batch, known: Array | None) -> tuple[Batch, Array]:
    """An image's balanced colours and reflectances, and its light per unit of its white."""
    white, light = _shades_of_grey(sample.rgb), _shades_of_grey(sample.spectra)
    if known is not None:
        if known.min() < 0 or not known.any():
            raise ValueError("illuminants must have some power, and none negative")
        known = np.maximum(known, _DARKEST * known.max())
        light = known * light.sum() / known.sum()
    return replace(
        sample, rgb=sample.rgb / white, spectra=sample.spectra / light
    ), light / white.max()


def _shades_of_grey(values: Array) -> Array:
    """The Minkowski mean of each column of (n, columns) finite values, or ones if none is lit."""
    peak = float(values.max(initial=0))
    if not peak:
        return np.ones(values.shape[1])
    means = np.mean((np.maximum(values, 0, dtype=float) / peak) ** _MINKOWSKI, axis=0)
    white = peak * means ** (1 / _MINKOWSKI)
    return np.maximum(white, _DARKEST * white.max())
