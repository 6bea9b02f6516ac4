"""Expand and project: features times a matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.runtime import monomials
from respectra.runtime.features import Features, Polynomial, RootPolynomial
from respectra.runtime.stages.stage import Stage

# As in cpp/math/stages/projection.hpp.
MOST_CANCELLATION = 600


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Stage):
    """`features(pixel) @ table`.

    The kernels work in float32, watch how much each pixel's terms cancel, and redo it in float64
    where they cancel too much. So any coefficients are right, and well-conditioned ones are fast.
    `always_exact` skips the attempt in float32.
    """

    features: Features
    always_exact: bool = False

    kind = "projection"

    def __post_init__(self) -> None:
        if not isinstance(self.features, Features):
            raise TypeError(f"features must be an expansion, not {type(self.features).__name__}")
        super().__post_init__()

    @classmethod
    def linear(cls, matrix: Array) -> "Projection":
        """`pixel @ matrix`."""
        return cls(features=Polynomial.complete(len(matrix), 1), table=matrix)

    @property
    def channels(self) -> int:
        return self.features.channels

    @property
    def rows(self) -> int:
        return self.features.terms

    @property
    def homogeneous(self) -> bool:
        return self.features.homogeneous

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, None]:
        return self.features.evaluate(pixels), None

    def row_colours(self) -> Array | None:
        return self.features.term_colours()

    def parameters(self) -> dict[str, Any]:
        if (matrix := self._harmless_matrix()) is not None:
            table = Projection.linear(matrix).padded_table(np.float32)
            return {"kind": "linear", "table": table, "rows": self.channels, "skips": False}
        stage, gains = self, self._basis_gains()
        if gains is not None and self.skip is None:
            # Skip rows, even of zeros, have the kernels count each channel as a term.
            stage = replace(self, skip=np.zeros((self.channels, self.outputs)))
        exact = stage.padded_table(np.float64)
        peaks = np.abs(exact).max(axis=1)
        if gains is not None:
            peaks[self.rows :] += gains
        with np.errstate(over="ignore"):
            parameters = self.features.parameters() | {
                "skips": stage.skip is not None,
                "table": exact.astype(np.float32),
                "exact_table": exact,
                "always_exact": bool(self.always_exact),
                "row_peaks": peaks.astype(np.float32),
            }
        if isinstance(self.features, RootPolynomial):
            # Roots go through logarithms, which are most precise for channels near 1.
            parameters["brightness"] = np.full(2, self.channels, np.float32)
        return parameters

    def suited_to(self, colours: Array) -> "Projection":
        """The same stage, going straight to float64 if many of these colours would need it."""
        values = self.features.evaluate(colours.astype(float))
        totals = np.abs(values) @ np.abs(self.table).max(axis=1)
        cancels = totals > MOST_CANCELLATION * np.abs(values @ self.table).max(axis=1)
        return replace(self, always_exact=bool(cancels.mean() > 0.3))

    def _basis_gains(self) -> Array | None:
        """How much each channel's rounding moves the output, if the basis itself cancels much."""
        features = self.features
        if not isinstance(features, Polynomial) or features.basis is None:
            return None
        if np.linalg.cond(features.basis) < MOST_CANCELLATION / 4:
            return None
        # The slope along each variable, from the terms that dominate where those are near 1.
        low = features.degrees <= 2
        slopes = np.abs(self.table[low]).max(axis=1) @ features.exponents[low]
        return np.abs(features.basis) @ slopes

    def _harmless_matrix(self) -> Array | None:
        """This stage as a matrix, if it is one and no pixel's terms can cancel too much in it."""
        if not (isinstance(self.features, Polynomial) and self.homogeneous):
            return None
        matrix = self.features.evaluate(np.eye(self.channels)) @ self.table
        if self.skip is not None:
            matrix = matrix + self.skip
        peaks = np.abs(matrix).max(axis=1, keepdims=True)
        if self.outputs < self.channels or not (1e-30 < peaks.min() <= peaks.max() < 1e30):
            return None
        # The terms' total magnitude is at most sqrt(channels * outputs) / smallest times the
        # largest band.
        smallest = np.linalg.svd(matrix / peaks, compute_uv=False)[-1]
        return matrix if smallest * MOST_CANCELLATION > np.sqrt(matrix.size) else None

    def conditioned(self) -> "Projection":
        """The same polynomial, rewritten in the basis where its terms cancel least.

        A polynomial fitted to correlated channels grows wildly away from its data, so where it
        does not reveals the axes that whitening that data would have found.
        """
        features = self.features
        if not isinstance(features, Polynomial) or features.basis is not None:
            return self
        if features.order < 2 or (
            monomials.polynomial_terms(self.channels, features.order) >= monomials.MOST_TERMS
        ):
            return self
        exponents = monomials.exponents_up_to(self.channels, features.order)
        exponents = np.vstack([exponents, features.exponents[features.degrees == 0]])
        position = {tuple(row): term for term, row in enumerate(exponents.tolist())}
        table = np.zeros((len(exponents), self.outputs))
        table[[position[tuple(row)] for row in features.exponents.tolist()]] = self.table
        scale = _balancing_scale(exponents, table)
        basis = _tame_axes(features, self.table, scale) * scale
        # The kernels' float32 copy of the basis is then exact.
        basis = basis.astype(np.float32).astype(np.float64)
        table = monomials.substitution_matrix(exponents, np.linalg.inv(basis)) @ table
        return replace(self, features=Polynomial(exponents, basis), table=table)


def _tame_axes(features: Polynomial, table: Array, scale: float) -> Array:
    """The principal axes of the colours at which the polynomial stays smallest."""
    colours = np.random.default_rng(0).dirichlet(np.full(features.channels, 2), 1024)
    growth = np.zeros(len(colours))
    unit_features = features.evaluate(colours)
    for brightness in np.array([2, 4, 8]) / scale:
        spectra = unit_features @ (table * brightness ** features.degrees[:, None])
        growth += np.abs(spectra).max(axis=1) / brightness
    tame = colours[np.argsort(growth)[:64]]
    return np.linalg.eigh(tame.T @ tame)[1]


def _balancing_scale(exponents: Array, table: Array) -> float:
    """The input scale at which the first and last degrees weigh alike, far from overflow."""
    degrees = exponents.sum(axis=1)
    first, last = (np.abs(table[degrees == degree]).max() for degree in (1, degrees.max()))
    return float((last / first) ** (1 / (degrees.max() - 1))) if first and last else 1.0
