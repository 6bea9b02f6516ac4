"""A++. Thesis, section 5.3."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from respectra._types import Array, Quantity
from respectra.methods.base import Model
from respectra.methods.dictionary_model import DEFAULT_MAX_ITER, DEFAULT_SPARSITY
from respectra.methods.estimator import Estimator
from respectra.methods.local_regression import DEFAULT_LOSS, Keyed, LocalRegression
from respectra.methods.regression import PolynomialRegression
from respectra.optics.camera import Camera
from respectra.runtime import reference
from respectra.runtime.backends import prepare_output
from respectra.runtime.directions import Directions
from respectra.runtime.features import Polynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.route import Route
from respectra.solvers.batch import Batch, Image
from respectra.solvers.compute import Compute
from respectra.solvers.training_set import TrainingSet

_LEAST_PIXELS_PER_TERM = 4


class APlusPlus(LocalRegression):
    """Local linear maps, chosen by a first estimate of the spectrum. Thesis, section 5.3.

    K = 8192 and M = 1024 by default. `LocalRegression` has the other arguments.

    Args:
        primary: The model that makes the first estimate; None is PR-RELS of order 6, or less
            with few pixels. If it is fitted, it is used as it is. If not, a copy is fitted on the
            same data. It is never changed. Its camera serves if `camera` is None.

    Attributes:
        primary_: The fitted primary.
    """

    primary_: Model

    _thesis_representatives = 8192
    _thesis_neighbours = 1024

    def __init__(
        self,
        primary: Model | None = None,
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
        self.primary = primary

    @classmethod
    def from_parts(
        cls,
        primary: Model,
        representatives: Any,
        maps: Any,
        *,
        camera: Camera | None = None,
        wavelengths: Any = None,
        quantity: Quantity | None = None,
    ) -> Self:
        """A fitted `primary`, `representatives` (count, bands) and `maps` (count, channels, bands).

        The representatives' lengths do not matter, but their signs do. The other arguments default
        to the primary's.
        """
        if not isinstance(primary, Model):
            raise TypeError(f"primary must be a fitted model, not {type(primary).__name__}")
        model = cls(primary, camera=camera)._unfitted()
        model.primary_, model.colours_ = copy.copy(primary), primary.colours_
        program = model._assembled(representatives, maps)
        if wavelengths is None and program.bands == primary.bands:
            wavelengths = primary.wavelengths
        return model._adopt(program, wavelengths, quantity or primary.quantity)

    @property
    def per_pixel(self) -> bool:
        return not hasattr(self, "primary_") or self.primary_.per_pixel

    @property
    def halo(self) -> int:
        return 0 if self.per_pixel else self.primary_.halo

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        return {} if self.per_pixel else self.primary_.image_options(rgb, encoding)

    def reference(self, rgb: Array) -> Array:
        keys = None if self.per_pixel else self.primary_.reference(rgb)
        return reference.run(self.program, rgb, context=keys)

    def _run(self, pixels: Array, **options: Any) -> Any:
        """A primary that looks beyond the pixel cannot be fused, so it runs first, in strips."""
        if self.per_pixel:
            return super()._run(pixels, **options)
        out = prepare_output(
            pixels,
            (*pixels.shape[:-1], self.bands),
            options.pop("out", None),
            options.pop("dtype", None),
        )
        own = {name: options[name] for name in ("threads", "encoding", "device") if name in options}
        if pixels.ndim != 3:
            keys = self.primary_.predict(pixels, **options)
            return super()._run(pixels, out=out, context=keys, **own)
        top = 0
        for keys in self.primary_.predict_strips(pixels, **options):
            rows = slice(top, top := top + len(keys))
            super()._run(pixels[rows], out=out[rows], context=keys, **own)
        return out

    def _unfitted(self, **params: Any) -> Self:
        if not isinstance(self.primary, Model | None):
            raise TypeError(
                f"primary must be a model such as LinearRegression(), not {self.primary!r}"
            )
        if params.get("camera", self.camera) is None and self.primary is not None:
            inner = self.primary
            while inner.camera is None and isinstance(inner, APlusPlus) and inner.primary:
                inner = inner.primary
            params["camera"] = inner.camera
        return super()._unfitted(**params)

    def _prepare(
        self, training: TrainingSet, validation: TrainingSet | None, compute: Compute
    ) -> None:
        order = Polynomial.default_order(
            training.channels, training.count // _LEAST_PIXELS_PER_TERM
        )
        primary = self.primary or PolynomialRegression(order, random_state=self.random_state)
        if isinstance(primary, Estimator) and not hasattr(primary, "program_"):
            self.primary_ = primary.fitted_clone(training, validation, compute, camera=self.camera)
        else:
            self.primary_ = copy.copy(primary)
        self._check_primary(training.channels)

    def _check_primary(self, channels: int) -> None:
        if self.primary_.channels != channels:
            raise ValueError(f"the primary takes {self.primary_.channels} channels, not {channels}")
        camera = self.primary_.camera
        if camera is not None and camera != self.camera:
            raise ValueError("the primary was made for another camera; leave camera out")

    def _keyed(self, data: TrainingSet, compute: Compute) -> Keyed:
        if self.primary_.per_pixel:
            pixels = self._sample(data)
            keys = self.primary_.predict(pixels.rgb, threads=compute.threads)
        else:

            def with_keys(image: Image) -> Image:
                keys = self.primary_.predict(image.rgb, threads=compute.threads)
                return replace(image, spectra=np.concatenate([image.spectra, keys], axis=-1))

            both = self._sample(data.mapped(with_keys))
            spectra, keys = np.split(both.spectra, [data.bands], axis=1)
            pixels = Batch(both.rgb, spectra, both.weights)
        finite = np.isfinite(keys).all(axis=1)
        if not finite.any():
            raise ValueError("the primary gives no finite spectrum for these colours; fit it anew")
        return Keyed(pixels, keys) if finite.all() else Keyed(pixels[finite], keys[finite])

    def _program_for(self, directions: Directions, maps: Array) -> Program:
        self._check_primary(maps.shape[1])
        if directions.dimensions != self.primary_.bands:
            raise ValueError(
                f"the representatives have {directions.dimensions} bands, but the primary gives "
                f"{self.primary_.bands}"
            )
        route = Route.of(directions, maps, follows=True)
        return self.primary_.program.then(route) if self.per_pixel else Program.of(route)
