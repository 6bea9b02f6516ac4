"""Interpolation in a table over chromaticity, or chromaticity and brightness."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.runtime.stages.stage import Stage

# Row numbers are computed in float32, which counts exactly up to 2**24.
_MOST_ROWS = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Lattice(Stage):
    """Triangular interpolation over the chromaticity of `pixel @ basis`, times its sum.

    The triangle of non-negative coordinates has `cells` cells a side, and negative coordinates
    count as zero. A row holds the spectrum per unit of that sum. The interpolation is linear in
    the pixel within a cell, so it keeps exposure invariance, exact colour and non-negativity if
    the rows have them.

    With `layers` above 1, each vertex has that many rows, evenly spaced in `log2(sum / level)`
    over the range `octaves`. Beyond that range the nearest layer serves.
    """

    basis: Array
    cells: int
    layers: int = 1
    octaves: tuple[float, float] = (0.0, 1.0)

    kind = "lattice"

    def __post_init__(self) -> None:
        if np.linalg.cond(self._freeze("basis", (3, 3))) > 1e8:
            raise ValueError("a lattice's basis must be invertible")
        _check_size(self.cells, self.layers)
        low, high = checked_array(self.octaves, "octaves", (2,))
        if low >= high:
            raise ValueError(f"octaves must be a rising range, not {self.octaves}")
        object.__setattr__(self, "octaves", (float(low), float(high)))
        super().__post_init__()

    @classmethod
    def sample(
        cls,
        function: Callable[[Array], Array],
        basis: Array,
        cells: int,
        layers: int = 1,
        octaves: tuple[float, float] = (0.0, 1.0),
    ) -> "Lattice":
        """Tabulate `function`, which takes (n, 3) float64 pixels to (n, outputs), at level 1."""
        _check_size(cells, layers)
        sums = np.exp2(np.linspace(*octaves, layers))[:, None]
        colours = vertex_colours(basis, cells)[:, None] * sums
        spectra = function(colours.reshape(-1, 3)).reshape(len(colours), layers, -1) / sums
        table = spectra.reshape(-1, spectra.shape[-1])
        return cls(table=table, basis=basis, cells=cells, layers=layers, octaves=octaves)

    @property
    def channels(self) -> int:
        return 3

    @property
    def rows(self) -> int:
        return _vertices(self.cells) * self.layers

    @property
    def homogeneous(self) -> bool:
        return self.layers == 1

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, Array]:
        n = self.cells
        coordinates = np.maximum(pixels @ self.basis, 0)
        total = coordinates.sum(axis=1, keepdims=True)
        u, v = (n * coordinates[:, :2] / np.where(total > 0, total, 1)).T
        i = np.minimum(u.astype(int), n - 1)
        j = np.minimum(v.astype(int), n - 1 - i)
        across, along = u - i, v - j
        upper = (across + along > 1) & (i + j < n - 1)
        weights = total * np.where(
            upper[:, None],
            np.c_[across + along - 1, 1 - along, 1 - across],
            np.c_[1 - across - along, across, along],
        )
        i, j = np.c_[i + upper, i + 1, i], np.c_[j + upper, j, j + 1]
        rows = (i * (n + 1) - i * (i - 1) // 2 + j) * self.layers
        if self.layers == 1:
            return weights, rows
        octave = np.log2(np.maximum(total / level, np.finfo(float).tiny))
        height = np.interp(octave, self.octaves, (0, self.layers - 1))
        layer = np.minimum(height.astype(int), self.layers - 2)
        above = height - layer
        return (
            np.c_[weights * (1 - above), weights * above],
            np.c_[rows + layer, rows + layer + 1],
        )

    def row_colours(self) -> Array:
        return np.repeat(vertex_colours(self.basis, self.cells), self.layers, axis=0)

    def parameters(self) -> dict[str, Any]:
        low, high = self.octaves
        return {
            "basis": self.basis.astype(np.float32),
            "cells": self.cells,
            "layers": self.layers,
            "first_octave": low,
            "layers_per_octave": (self.layers - 1) / (high - low),
        }


def vertex_colours(basis: Array, cells: int) -> Array:
    """The (vertices, 3) pixels whose coordinates in `basis` sum to 1, in the table's order."""
    i, end = np.triu_indices(cells + 1)
    return np.c_[i, end - i, cells - end] / cells @ np.linalg.inv(basis)


def _vertices(cells: int) -> int:
    return (cells + 1) * (cells + 2) // 2


def _check_size(cells: int, layers: int) -> None:
    whole = all(isinstance(count, int | np.integer) and count >= 1 for count in (cells, layers))
    if not whole or _vertices(cells) * layers > _MOST_ROWS:
        raise ValueError(
            f"a lattice needs whole, positive numbers of cells and layers that make at most "
            f"{_MOST_ROWS:,} rows, not {cells!r} and {layers!r}"
        )
