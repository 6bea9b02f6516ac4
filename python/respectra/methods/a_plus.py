"""A+ and its oracle. Thesis, sections 2.4.2 and 5.2."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from respectra._types import Array, Quantity
from respectra.methods.dictionary_model import DEFAULT_MAX_ITER, DEFAULT_SPARSITY
from respectra.methods.local_regression import DEFAULT_LOSS, Keyed, LocalRegression
from respectra.optics.camera import Camera
from respectra.runtime import reference
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.route import Route
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet


class _SelfContained(LocalRegression):
    """A local regression that needs no other model for its keys."""

    def __init__(
        self,
        n_representatives: int | None = None,
        n_neighbors: int | None = None,
        *,
        sparsity: int = DEFAULT_SPARSITY,
        dictionary: str = "ksvd",
        max_iter: int = DEFAULT_MAX_ITER,
        loss: str = DEFAULT_LOSS,
        penalty: float | None = None,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        sizes = (n_representatives, n_neighbors, sparsity)
        super().__init__(*sizes, dictionary, max_iter, loss, penalty, camera, random_state)

    @classmethod
    def from_parts(
        cls,
        representatives: Any,
        maps: Any,
        *,
        camera: Camera | None = None,
        wavelengths: Any = None,
        quantity: Quantity | None = None,
    ) -> Self:
        """The model with these `maps` (count, channels, bands) and `representatives`.

        Those are (count, channels) for A+ and (count, bands) for the oracle. Their lengths do not
        matter, but their signs do.

        >>> model = APlus.from_parts([[1, 0], [0, 1]], [[[1], [1]], [[10], [10]]])
        >>> model.predict([[2.0, 1.0], [1.0, 2.0]]).ravel()
        array([ 3., 30.], dtype=float32)
        """
        model = cls(camera=camera)
        return model._adopt(model._assembled(representatives, maps), wavelengths, quantity)


class APlus(_SelfContained):
    """Local linear maps, chosen by the pixel's colour. K = 1024 and M = 8192 by default.

    Aeschbacher, Wu and Timofte, "In defense of shallow learned spectral reconstruction from RGB
    images", 2017. The representatives are the colours of a dictionary of spectra.
    `LocalRegression` has the arguments.
    """

    def _keyed(self, data: TrainingSet, compute: Compute) -> Keyed:
        pixels = self._sample(data)
        return Keyed(pixels, pixels.rgb)

    def _learn_representatives(self, data: Keyed, training: TrainingSet, compute: Compute) -> Array:
        spectra = Keyed(data.pixels, data.pixels.spectra)
        atoms = super()._learn_representatives(spectra, training, compute)
        return self._colours_of(atoms, training)

    def _program_for(self, directions: Directions, maps: Array) -> Program:
        return Program.of(Route.of(directions, maps))


class OracleAPlus(_SelfContained):
    """Local linear maps, chosen by the true spectrum: a bound on what better routing could gain.

    Thesis, section 5.2. K = 1024 and M = 8192 by default. `LocalRegression` has the arguments.
    """

    @property
    def per_pixel(self) -> bool:
        return False

    def predict(
        self,
        rgb: Any,
        out: Any = None,
        threads: int | None = None,
        encoding: str | None = None,
        *,
        truth: Any = None,
        **options: Any,
    ) -> Any:
        """As for any model, given `truth`: the pixels' spectra, of any scale."""
        return super().predict(rgb, out, threads, encoding, truth=truth, **options)

    def predict_strips(
        self, image: Any, encoding: str | None = None, rows: int | None = None, **options: Any
    ) -> Iterator[Any]:
        raise ValueError("the oracle needs each strip's truth; call predict on slices of both")

    def reference(self, rgb: Array, truth: Array | None = None) -> Array:
        return reference.run(self.program, rgb, context=self._checked_truth(rgb, truth))

    def _predict_along(self, pixels: Array, *, truth: Any = None, **options: Any) -> Any:
        truth = self._checked_truth(pixels, truth, options.get("channel_axis", -1))
        return super()._predict_along(pixels, context=truth, **options)

    def _checked_truth(self, rgb: Any, truth: Any, channel_axis: int = -1) -> Any:
        """`truth` with its bands last."""
        expected = list(np.shape(rgb)) or [0]
        expected[channel_axis] = self._route.previous
        if truth is None:
            raise ValueError(
                "OracleAPlus routes each pixel by its true spectrum; pass truth=, or use APlusPlus"
            )
        if list(np.shape(truth)) != expected:
            raise ValueError(f"truth must have shape {tuple(expected)}, not {np.shape(truth)}")
        return truth if channel_axis == -1 else np.moveaxis(truth, channel_axis, -1)

    def _predict_knowing(self, rgb: Any, spectra: Any) -> Any:
        return self.predict(rgb, truth=spectra)

    def _keyed(self, data: TrainingSet, compute: Compute) -> Keyed:
        pixels = self._sample(data)
        return Keyed(pixels, pixels.spectra)

    def _program_for(self, directions: Directions, maps: Array) -> Program:
        return Program.of(Route.of(directions, maps, follows=True))
