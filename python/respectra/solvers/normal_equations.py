"""Sufficient statistics for weighted least squares."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from respectra._types import Array


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Sums over pixels, for each problem and band. Those of one design add with `+`.

    Attributes:
        moments: (problems, moments, bands), or (problems, moments, 1) if the bands share them.
        index: (terms, terms), the moment at each place in a Gram matrix.
        rhs: (problems, terms, bands).
        mass: (problems, bands), the summed weights of the entries used.
        left_out: (problems, bands), how many entries were not.
        deviation: (problems, bands), the summed errors of the coefficients that reweighted them.
        brightness: The least and the greatest L1 norm of a colour.
    """

    moments: Array
    index: Array
    rhs: Array
    mass: Any = 0.0
    left_out: Any = 0.0
    deviation: Any = 0.0
    brightness: tuple[float, float] = (0.0, math.inf)

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        names = ("moments", "rhs", "mass", "left_out", "deviation")
        sums = {name: getattr(self, name) + getattr(other, name) for name in names}
        ends = self.brightness + other.brightness
        return replace(self, **sums, brightness=(min(ends), max(ends)))

    @property
    def diagonal(self) -> Array:
        """(problems, terms, bands): the diagonal of each Gram matrix."""
        return np.broadcast_to(self.moments[:, self.index.diagonal()], self.rhs.shape)

    def about(self, origin: Array | None) -> Array:
        """The right-hand side for the difference from (problems, terms, bands) coefficients."""
        if origin is None:
            return self.rhs
        rhs = self.rhs.copy()
        for term, column in enumerate(self.index):
            rhs -= self.moments[:, column] * origin[:, term, None]
        return rhs
