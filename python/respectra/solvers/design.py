"""Features in the form in which they are fitted, and the penalty on their coefficients."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from respectra._types import Array
from respectra.runtime import monomials
from respectra.runtime.expansions import expand
from respectra.runtime.features import Features, Polynomial
from respectra.runtime.packing import pack

# Past this, rotating a pixel's features would cost more than the rest of a least-squares fit.
_MOST_ROTATED_TERMS = 256
_ROTATION_PIXELS, _BASIS_PIXELS = 1024, 8192
# A missing dimension, as in grey images, must not be stretched until rounding fills it.
_LEAST_SPREAD = 1e-4
# A fifth of the precision that predictions promise.
_MOST_BASIS_ERROR = 2e-5


@dataclass(frozen=True, eq=False)
class Design:
    """`features(pixel) @ rotation`, the columns of a regression.

    Normal equations square the columns' condition number, less what scaling each column can undo.
    So the columns are made nearly orthogonal: a polynomial's through its basis, and others' by an
    orthogonal `rotation` (terms, terms).
    """

    features: Features
    rotation: Array | None = None

    @staticmethod
    @cache
    def linear(channels: int) -> "Design":
        """The channels themselves."""
        return Design(Polynomial.complete(channels, 1))

    @classmethod
    def polynomial(cls, colours: Array, order: int | None) -> "Design":
        """Every monomial up to `order`, whitened over `colours`, which are in random order."""
        plain = Polynomial.complete(colours.shape[1], order)
        if plain.order == 1:
            return cls.rotated(plain, colours)
        return cls(Polynomial(plain.exponents, _whitening_basis(colours[:_BASIS_PIXELS])))

    @classmethod
    def rotated(cls, features: Features, colours: Array) -> "Design":
        """`features`, along their principal axes over `colours`, which are in random order."""
        if features.terms > _MOST_ROTATED_TERMS:
            return cls(features)
        columns = expand(features, colours[:_ROTATION_PIXELS].astype(float), 1)
        return cls(features, np.linalg.svd(np.linalg.qr(columns, "r"))[2].T.copy())

    @property
    def terms(self) -> int:
        return self.features.terms

    @cached_property
    def packed(self) -> bytes:
        return pack(self.features.parameters())

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The (moments, 2) pairs of columns with distinct products, and each pair's moment number.

        The 3,486 pairs of an order-6 polynomial have only 451 distinct products.
        """
        pairs = np.transpose(np.tril_indices(self.terms))
        distinct = numbers = np.arange(len(pairs))
        if isinstance(self.features, Polynomial) and self.rotation is None:
            exponents = self.features.exponents.astype(np.uint8)
            sums = exponents[pairs[:, 0]] + exponents[pairs[:, 1]]
            keys = sums.view(f"S{sums.shape[1]}").ravel()
            _, distinct, numbers = np.unique(keys, return_index=True, return_inverse=True)
            # In their first order, neighbouring pairs share a column, which then stays in cache.
            distinct, numbers = np.unique(distinct[numbers], return_inverse=True)
        index = np.empty((self.terms, self.terms), np.int32)
        index[pairs[:, 0], pairs[:, 1]] = index[pairs[:, 1], pairs[:, 0]] = numbers
        return pairs[distinct].astype(np.int32), index

    def table(self, coefficients: Array) -> Array:
        """(terms, bands) coefficients of the columns, as those of the features."""
        return coefficients if self.rotation is None else self.rotation @ coefficients

    def for_prediction(self, coefficients: Array, colours: Array) -> tuple[Features, Array]:
        """Features and a table that the float32 kernels get right on such (n, channels) colours.

        They notice terms that cancel, but not channels that cancel in the change of basis, as many
        alike channels do. A polynomial that depends on that goes back to the plain channels.
        """
        features, table = self.features, self.table(coefficients)
        if not isinstance(features, Polynomial) or features.basis is None:
            return features, table
        single, plain = colours.astype(np.float32), Polynomial(features.exponents)
        variables = np.array([single @ features.basis, single @ features.basis.astype(np.float32)])
        exact, rounded = np.einsum("kpt,tb->kpb", expand(plain, variables, 1), table)
        errors, peaks = np.abs(rounded - exact).max(axis=1), np.abs(exact).max(axis=1)
        if (errors <= _MOST_BASIS_ERROR * peaks).all():
            return features, table
        scale = 2.0 ** -np.frexp(np.abs(single).max())[1]
        change = monomials.substitution_matrix(features.exponents, features.basis / scale)
        return Polynomial(features.exponents, scale * np.eye(features.channels)), change @ table

    def penalty(self, scale: float) -> "Penalty":
        """The thesis's penalty, on the coefficients of plain features of `pixel / scale`."""
        features = self.features
        if not isinstance(features, Polynomial) or features.basis is None:
            return Penalty(self.rotation, np.ones(self.terms))
        root = monomials.substitution_matrix(features.exponents, features.basis * scale)
        return Penalty(root, scale ** -features.degrees.astype(float))


@dataclass(frozen=True, eq=False)
class Penalty:
    """What is penalised: `root @ (coefficients - prior)`, where None is the identity or zero.

    `raw` (terms,) times that gives the coefficients for pixels in the user's own units.
    """

    root: Array | None
    raw: Array
    prior: Array | None = None

    def penalised(self, coefficients: Array) -> Array:
        shifted = coefficients if self.prior is None else coefficients - self.prior
        return shifted if self.root is None else self.root @ shifted

    def unit(self, diagonal: Array) -> Array:
        """The ridge that rivals Gram matrices with this (problems, terms, bands) diagonal."""
        norms = 1.0 if self.root is None else np.square(self.root).sum(axis=0)[:, None]
        unit = (diagonal / norms).sum(axis=1)
        return np.where(unit > 0, unit, 1.0)

    def least(self, diagonal: Array) -> Array:
        """(problems, 1, bands) ridge that silences only columns made of rounding errors."""
        return 1e-26 * self.unit(diagonal)[:, None]


def _whitening_basis(colours: Array) -> Array:
    """Uncentred principal axes, scaled so that bright colours reach about 1, exact in float32."""
    colours = colours.astype(float)
    norms = np.sqrt(np.einsum("ij,ij->i", colours, colours))
    bright = np.quantile(norms, 0.99, method="higher")
    colours /= np.maximum(norms, bright)[:, None]
    variances, axes = np.linalg.eigh(np.einsum("ij,ik->jk", colours, colours, optimize=False))
    spreads = np.sqrt(np.maximum(variances / variances[-1], _LEAST_SPREAD**2))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return (axes / (spreads * bright))[:, ::-1].astype(np.float32).astype(float)
