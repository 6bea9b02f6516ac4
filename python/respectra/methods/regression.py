"""Linear, polynomial and root-polynomial regression. Thesis, sections 2.3 and 6.3."""

from typing import Any, Self

from respectra._storable import checked_array
from respectra._types import Array, Quantity
from respectra.methods.penalised import (
    DEFAULT_MAX_ITER,
    DEFAULT_MAX_SAMPLES,
    DEFAULT_TOL,
    PenalisedRegression,
)
from respectra.optics.camera import Camera
from respectra.runtime import monomials
from respectra.runtime.features import Polynomial, RootPolynomial
from respectra.runtime.program import Program
from respectra.runtime.stages.projection import Projection
from respectra.solvers.design import Design
from respectra.solvers.summary import DEFAULT_FLOOR


class _MonomialRegression(PenalisedRegression):
    @property
    def exponents(self) -> Array:
        """(terms, channels): the power of each channel in each term."""
        return self._projection.features.exponents

    @property
    def coefficients(self) -> Array:
        """(terms, bands) float64, for the terms of the plain channels. Evaluate them in float64."""
        stage = self._projection
        basis = getattr(stage.features, "basis", None)
        if basis is None:
            return stage.table
        return monomials.substitution_matrix(self.exponents, basis) @ stage.table

    @property
    def _projection(self) -> Any:
        return self.pixel_program.stages[0]


class LinearRegression(_MonomialRegression):
    """A (channels, bands) matrix. Thesis, section 2.3.1; `PenalisedRegression` has the arguments.

    >>> import numpy as np
    >>> rgb = np.random.default_rng(0).uniform(0.1, 1, (100, 3))
    >>> LinearRegression().fit(rgb, rgb @ np.ones((3, 2))).predict([0.1, 0.2, 0.3]).round(3)
    array([0.6, 0.6], dtype=float32)
    """

    def __init__(
        self,
        *,
        loss: str = "rels",
        penalty: Any = None,
        floor: float = DEFAULT_FLOOR,
        max_samples: int = DEFAULT_MAX_SAMPLES,
        max_iter: int = DEFAULT_MAX_ITER,
        tol: float = DEFAULT_TOL,
        patch: int = 1,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            loss, penalty, floor, max_samples, max_iter, tol, patch, camera, random_state
        )

    def _design(self, colours: Array) -> Design:
        return Design.polynomial(colours, 1)


class PolynomialRegression(_MonomialRegression):
    """Every monomial of the channels up to `order`, with no constant. Thesis, section 2.3.1.

    The default order is 6, or less with more than three channels. With `linear_continuation`, a
    pixel brighter than the training data is scaled into its range, and its spectrum back; without,
    the polynomial is evaluated as it is, as in the thesis. `PenalisedRegression` has the other
    arguments.
    """

    def __init__(
        self,
        order: int | None = None,
        *,
        loss: str = "rels",
        penalty: Any = None,
        floor: float = DEFAULT_FLOOR,
        linear_continuation: bool = True,
        max_samples: int = DEFAULT_MAX_SAMPLES,
        max_iter: int = DEFAULT_MAX_ITER,
        tol: float = DEFAULT_TOL,
        patch: int = 1,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            loss, penalty, floor, max_samples, max_iter, tol, patch, camera, random_state
        )
        self.order, self.linear_continuation = order, linear_continuation

    @classmethod
    def from_coefficients(
        cls,
        exponents: Any,
        matrix: Any,
        *,
        camera: Camera | None = None,
        wavelengths: Any = None,
        quantity: Quantity | None = None,
    ) -> Self:
        """The polynomial with `exponents` (terms, channels) and `matrix` (terms, bands), as given.

        >>> model = PolynomialRegression.from_coefficients([[1, 0], [1, 1]], [[2], [10]])
        >>> model.predict([3.0, 4.0]).round(3)
        array([126.], dtype=float32)
        """
        features = Polynomial(exponents)
        table = checked_array(matrix, "matrix", (features.terms, None))
        model = cls(features.order, linear_continuation=False, camera=camera)
        stage = Projection(features=features, table=table).conditioned()
        return model._adopt(Program.of(stage), wavelengths, quantity)

    def _design(self, colours: Array) -> Design:
        return Design.polynomial(colours, self.order)


class RootPolynomialRegression(_MonomialRegression):
    """Monomials up to `order`, each under the root of its degree, so that exposure does not matter.

    Thesis, section 6.3. The default order is 6, or less with more than four channels.
    `PenalisedRegression` has the other arguments.
    """

    def __init__(
        self,
        order: int | None = None,
        *,
        loss: str = "rels",
        penalty: Any = None,
        floor: float = DEFAULT_FLOOR,
        max_samples: int = DEFAULT_MAX_SAMPLES,
        max_iter: int = DEFAULT_MAX_ITER,
        tol: float = DEFAULT_TOL,
        patch: int = 1,
        camera: Camera | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            loss, penalty, floor, max_samples, max_iter, tol, patch, camera, random_state
        )
        self.order = order

    def _design(self, colours: Array) -> Design:
        return Design.rotated(RootPolynomial.complete(colours.shape[1], self.order), colours)
