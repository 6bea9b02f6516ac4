"""The regressions' expansions as scikit-learn transformers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from respectra._types import Array
from respectra.methods.rbf_network import radial_features
from respectra.optics.encodings import decode
from respectra.runtime.expansions import expand
from respectra.runtime.features import Features, Polynomial, RootPolynomial


class _Expansion(TransformerMixin, BaseEstimator):
    """(n, channels) pixels, decoded as `predict` decodes them, to (n, terms) features.

    float64 stays float64, and anything else gives float32. A pixel that is not finite gives NaN.
    """

    encoding: str | None
    features_: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        self.features_ = self._features(self._linear(X, reset=True))
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return expand(self.features_, self._linear(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        if input_features is None:
            numbered = [f"x{n}" for n in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", numbered)
        if len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}")
        return np.array(self._names(list(input_features)), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _linear(self, pixels: Any, reset: bool) -> Array:
        return decode(
            validate_data(self, pixels, reset=reset, ensure_all_finite=False), self.encoding
        )

    def _features(self, pixels: Array) -> Features:
        raise NotImplementedError

    def _names(self, channels: list[str]) -> list[str]:
        raise NotImplementedError


class PolynomialExpansion(_Expansion):
    """`polynomial_expansion` as a transformer: every monomial of degree 1 to `order`.

    >>> PolynomialExpansion(2).fit([[2.0, 3.0]]).get_feature_names_out(["r", "g"]).tolist()
    ['r', 'g', 'r^2', 'r g', 'g^2']
    """

    _family: ClassVar[Any] = Polynomial

    def __init__(self, order: int | None = None, *, encoding: str | None = None) -> None:
        self.order = order
        self.encoding = encoding

    def _features(self, pixels: Array) -> Features:
        return self._family.complete(pixels.shape[1], self.order)

    def _names(self, channels: list[str]) -> list[str]:
        return [
            " ".join(c if n == 1 else f"{c}^{n}" for c, n in zip(channels, row, strict=True) if n)
            for row in self.features_.exponents
        ]


class RootPolynomialExpansion(PolynomialExpansion):
    """`root_polynomial_expansion` as a transformer: monomials under the root of their degree.

    >>> RootPolynomialExpansion(2).fit_transform([[4.0, 16.0]])
    array([[ 4., 16.,  8.]])
    """

    _family = RootPolynomial

    def _names(self, channels: list[str]) -> list[str]:
        terms = zip(super()._names(channels), self.features_.degrees, strict=True)
        return [name if degree == 1 else f"({name})^(1/{degree})" for name, degree in terms]


class RadialExpansion(_Expansion):
    """The features of `RBFNetwork`: a constant, and Gaussians at k-means centres of the colours."""

    def __init__(
        self,
        n_centres: int = 45,
        *,
        width: float = 1.0,
        encoding: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_centres = n_centres
        self.width = width
        self.encoding = encoding
        self.random_state = random_state

    def _features(self, pixels: Array) -> Features:
        lit = pixels[np.isfinite(pixels).all(axis=1) & pixels.any(axis=1)]
        if not len(lit):
            raise ValueError("there is no finite pixel but black to place centres at")
        shuffled = np.random.default_rng(self.random_state).permutation(lit)
        return radial_features(shuffled, self.n_centres, self.width, self.random_state)

    def _names(self, channels: list[str]) -> list[str]:
        return ["1", *(f"rbf{n}" for n in range(self.features_.terms - 1))]
