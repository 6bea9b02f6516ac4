"""Polynomial and root-polynomial expansion as public functions."""

from typing import Any

import numpy as np

from respectra._core.prediction import expand as expand_into
from respectra._types import Array
from respectra.optics.encodings import decode
from respectra.runtime.features import Features, Polynomial, RootPolynomial
from respectra.runtime.packing import pack
from respectra.runtime.requests import spectra_shape


def polynomial_expansion(
    rgb: Any, order: int | None = None, *, encoding: str | None = None, threads: int | None = None
) -> Array:
    """Every monomial of degree 1 to `order`: (..., channels) to (..., terms).

    Terms come in the order of `polynomial_exponents`. float64 stays float64, and anything else
    gives float32. The default order is 6, or less with more than four channels.

    >>> polynomial_expansion([2.0, 3.0], 2)
    array([2., 3., 4., 6., 9.])
    """
    pixels = np.atleast_1d(decode(rgb, encoding))
    return expand(Polynomial.complete(pixels.shape[-1], order), pixels, threads)


def root_polynomial_expansion(
    rgb: Any, order: int | None = None, *, encoding: str | None = None, threads: int | None = None
) -> Array:
    """The distinct monomials up to `order`, each under the root of its degree.

    Terms come in the order of `root_polynomial_exponents`; shapes and types are those of
    `polynomial_expansion`. Under a root, a negative channel counts as zero.

    >>> root_polynomial_expansion([4.0, 16.0], 2)
    array([ 4., 16.,  8.])
    """
    pixels = np.atleast_1d(decode(rgb, encoding))
    return expand(RootPolynomial.complete(pixels.shape[-1], order), pixels, threads)


def polynomial_exponents(channels: int = 3, order: int | None = None) -> Array:
    """The (terms, channels) integer exponents of `polynomial_expansion`."""
    return Polynomial.complete(channels, order).exponents


def root_polynomial_exponents(channels: int = 3, order: int | None = None) -> Array:
    """The (terms, channels) exponents of `root_polynomial_expansion`, before the root is taken."""
    return RootPolynomial.complete(channels, order).exponents


def expand(features: Features, pixels: Array, threads: int | None = None) -> Array:
    """Features of linear (..., channels) pixels, by the kernels. A non-finite pixel gives NaN."""
    dtype = np.float64 if pixels.dtype.itemsize >= 8 else np.float32
    out = np.empty(spectra_shape(pixels.shape, features.channels, features.terms), dtype)
    packed = pack(features.parameters() | {"channels": features.channels})
    flat = np.ascontiguousarray(pixels, dtype).reshape(-1, features.channels)
    expand_into(packed, flat, out.reshape(-1, features.terms), threads)
    return out
