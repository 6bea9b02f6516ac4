"""Feature expansions: what a regression multiplies by its matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from respectra._storable import Storable
from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime import monomials

_DEFAULT_ORDER = 6
# Past this a fit needs more data and time than a default should ask for.
_MOST_DEFAULT_TERMS = 220
_POLYNOMIAL, _ROOT_POLYNOMIAL, _RADIAL = range(3)


class Features(Storable):
    """A map from (n, channels) pixels to (n, terms) features. Its twin is math/expansion.hpp."""

    @property
    def channels(self) -> int:
        raise NotImplementedError

    @property
    def terms(self) -> int:
        raise NotImplementedError

    @property
    def homogeneous(self) -> bool:
        """Whether scaling a pixel scales its features alike."""
        return False

    def evaluate(self, pixels: Array) -> Array:
        """The float64 reference."""
        raise NotImplementedError

    def term_colours(self) -> Array | None:
        """The (terms, channels) matrix that takes features back to the pixel, if there is one."""
        return None

    def parameters(self) -> dict[str, Any]:
        """What `Expansion::read` asks for."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _Monomials(Features):
    exponents: Array

    @staticmethod
    def count_terms(channels: int, order: int) -> int:
        raise NotImplementedError

    def __post_init__(self) -> None:
        exponents = self._freeze("exponents", (None, None), np.int64)
        _check_channels(self.channels)
        monomials.check_terms(self.terms)
        if not 0 <= exponents.min() <= exponents.max() <= monomials.HIGHEST_ORDER:
            raise ValueError(f"exponents must be from 0 to {monomials.HIGHEST_ORDER}")
        monomials.checked_order(self.order)
        if len(np.unique(exponents, axis=0)) < self.terms:
            raise ValueError("exponents must not list a term twice")

    @classmethod
    def default_order(cls, channels: int, most_terms: int = _MOST_DEFAULT_TERMS) -> int:
        """Six, or the highest with few enough terms."""
        most, orders = min(most_terms, _MOST_DEFAULT_TERMS), range(1, _DEFAULT_ORDER + 1)
        return max((n for n in orders if cls.count_terms(channels, n) <= most), default=1)

    @classmethod
    def _complete_exponents(cls, channels: int, order: int | None) -> Array:
        _check_channels(channels)
        order = monomials.checked_order(cls.default_order(channels) if order is None else order)
        monomials.check_terms(cls.count_terms(channels, order))
        return monomials.exponents_up_to(channels, order)

    @property
    def channels(self) -> int:
        return int(self.exponents.shape[1])

    @property
    def terms(self) -> int:
        return len(self.exponents)

    @property
    def degrees(self) -> Array:
        return self.exponents.sum(axis=1)

    @property
    def order(self) -> int:
        return int(self.degrees.max())

    def term_colours(self) -> Array | None:
        linear = self.exponents * (self.degrees == 1)[:, None]
        return linear.astype(float) if linear.any(axis=0).all() else None

    def _products(self, variables: Array, powers: Array) -> Array:
        features = np.ones((len(variables), self.terms))
        for channel in range(self.channels):
            distinct, columns = np.unique(powers[:, channel], return_inverse=True)
            features *= (variables[:, channel, None] ** distinct)[:, columns]
        return features

    def _plan(self, first_variables: Array, variables: int) -> dict[str, Any]:
        terms = [
            tuple((first + np.repeat(np.arange(self.channels), row)).tolist())
            for first, row in zip(first_variables, self.exponents, strict=True)
        ]
        return monomials.product_plan(terms, variables) | {"terms": self.terms}


@dataclass(frozen=True, eq=False)
class Polynomial(_Monomials):
    """Monomials of `pixel @ basis`, with `exponents` (terms, channels). Thesis, section 2.3.1.

    Raw channels are so alike that their monomials cancel badly; a basis that decorrelates them
    keeps prediction in float32.
    """

    basis: Array | None = None

    count_terms = staticmethod(monomials.polynomial_terms)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.basis is not None:
            self._freeze("basis", (self.channels, self.channels))

    @classmethod
    def complete(cls, channels: int, order: int | None = None, basis: Array | None = None) -> Self:
        """Every term of degree 1 to `order`. The default order is 6, or less with many channels."""
        return cls(cls._complete_exponents(channels, order), basis)

    @property
    def homogeneous(self) -> bool:
        return bool((self.degrees == 1).all())

    def evaluate(self, pixels: Array) -> Array:
        return self._products(pixels if self.basis is None else pixels @ self.basis, self.exponents)

    def term_colours(self) -> Array | None:
        colours = super().term_colours()
        if colours is None or self.basis is None:
            return colours
        invertible = np.linalg.cond(self.basis) < 1e8
        return colours @ np.linalg.inv(self.basis) if invertible else None

    def parameters(self) -> dict[str, Any]:
        basis = np.eye(self.channels) if self.basis is None else self.basis
        plan = self._plan(np.zeros(self.terms, int), self.channels)
        return plan | {"family": _POLYNOMIAL} | _both_precisions(basis)


@dataclass(frozen=True, eq=False)
class RootPolynomial(_Monomials):
    """Each monomial under the root of its own degree. Thesis, section 6.3.

    Under a root, a negative channel counts as zero.
    """

    count_terms = staticmethod(monomials.root_polynomial_terms)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degrees.min() < 1:
            raise ValueError("a root-polynomial has no constant term")

    @classmethod
    def complete(cls, channels: int, order: int | None = None) -> Self:
        """The distinct terms up to `order`. The default order is 6, or less with many channels."""
        exponents = cls._complete_exponents(channels, order)
        return cls(exponents[np.gcd.reduce(exponents, axis=1) == 1])

    @property
    def homogeneous(self) -> bool:
        return True

    def evaluate(self, pixels: Array) -> Array:
        features = self._products(np.maximum(pixels, 0), self.exponents / self.degrees[:, None])
        features[:, self.degrees == 1] = pixels @ self.exponents[self.degrees == 1].T
        return features

    def parameters(self) -> dict[str, Any]:
        plan = self._plan((self.degrees - 1) * self.channels, self.order * self.channels)
        reciprocals = 1 / np.arange(1, self.order + 1)
        return plan | {"family": _ROOT_POLYNOMIAL} | _both_precisions(reciprocals)


@dataclass(frozen=True, eq=False)
class Radial(Features):
    """A constant, then a Gaussian of each distance to `centres` (k, channels). Thesis, 2.4.1.

    `widths` (k,) are the Gaussians' standard deviations.
    """

    centres: Array
    widths: Array

    def __post_init__(self) -> None:
        self._freeze("centres", (None, None))
        _check_channels(self.channels)
        monomials.check_terms(self.terms)
        if self._freeze("widths", (len(self.centres),)).min() <= 0:
            raise ValueError("radial widths must be positive")

    @property
    def channels(self) -> int:
        return int(self.centres.shape[1])

    @property
    def terms(self) -> int:
        return len(self.centres) + 1

    @cached_property
    def _rates(self) -> Array:
        return -0.5 / self.widths**2

    def evaluate(self, pixels: Array) -> Array:
        squares = sum((pixels[:, c, None] - self.centres[:, c]) ** 2 for c in range(self.channels))
        return np.c_[np.ones(len(pixels)), np.exp(squares * self._rates)]

    def parameters(self) -> dict[str, Any]:
        numbers = np.c_[self.centres, self._rates / np.log(2)]
        return {"family": _RADIAL, "terms": self.terms} | _both_precisions(numbers)


def _check_channels(channels: int) -> None:
    if not 1 <= channels <= MOST_CHANNELS:
        raise ValueError(
            f"pixels must have 1 to {MOST_CHANNELS} channels on their last axis, not {channels}"
        )


def _both_precisions(numbers: Array) -> dict[str, Array]:
    with np.errstate(over="ignore"):
        return {"numbers": numbers.astype(np.float32), "exact_numbers": numbers.astype(np.float64)}
