"""Orthogonal matching pursuit of each pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.direction_tree import SKETCH, correlation_tables
from respectra.runtime.directions import Directions, unit_vectors
from respectra.runtime.stages.stage import Stage

MOST_SPARSITY = 64
# Where a pursuit ends early; math/stages/pursuit.hpp says why.
_LEAST_RESIDUAL = 1e-6
_LEAST_NOVELTY = 1e-4


@dataclass(frozen=True, eq=False, kw_only=True)
class Pursuit(Stage):
    """Weights on at most `sparsity` of the atoms, each scaled to unit length, that mix the pixel.

    `table` has a row for each atom. Pati, Rezaiifar and Krishnaprasad, 1993.
    """

    atoms: Directions
    sparsity: int

    kind = "pursuit"

    def __post_init__(self) -> None:
        if not isinstance(self.atoms, Directions) or not self.atoms.both_signs:
            raise TypeError("a pursuit needs Directions with both signs of each atom")
        if self.channels > MOST_CHANNELS or self.sparsity not in range(1, self.channels + 1):
            raise ValueError(
                f"a pursuit takes 1 to {MOST_CHANNELS} channels and at most as many atoms, not "
                f"{self.channels} and {self.sparsity!r}"
            )
        super().__post_init__()

    @property
    def channels(self) -> int:
        return self.atoms.dimensions

    @property
    def rows(self) -> int:
        return len(self.atoms)

    @property
    def homogeneous(self) -> bool:
        return True

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, Array]:
        units = unit_vectors(self.atoms.representatives)
        rows = np.zeros((len(pixels), self.sparsity), int)
        chosen = np.zeros((len(pixels), self.channels, self.sparsity))
        going = np.ones(len(pixels), bool)
        least = _LEAST_RESIDUAL * np.abs(pixels).max(axis=1)
        inverse: Array = chosen.transpose(0, 2, 1)

        def unexplained(vectors: Array) -> Array:
            return np.asarray(vectors - (chosen @ (inverse @ vectors[..., None]))[..., 0])

        for step in range(self.sparsity):
            residual = unexplained(pixels)
            rows[:, step] = self.atoms.nearest(residual) // 2
            atom = units[rows[:, step]]
            going &= np.abs(residual).max(axis=1) > least
            going &= np.linalg.norm(unexplained(atom), axis=1) > _LEAST_NOVELTY
            chosen[:, :, step] = atom * going[:, None]
            inverse = np.linalg.pinv(chosen, 1e-12)
        return (inverse @ pixels[..., None])[..., 0], rows

    def parameters(self) -> dict[str, Any]:
        return pursuit_parameters(self.atoms, self.sparsity)


def pursuit_parameters(atoms: Directions, sparsity: int) -> dict[str, Any]:
    """What `Pursuit::read` asks for."""
    units = unit_vectors(atoms.representatives).astype(np.float32)
    parameters = atoms.tables | {"atoms": units, "sparsity": sparsity}
    if atoms.dimensions > SKETCH:
        signed, labels = atoms.distinct
        tables = correlation_tables(signed[labels % 2 == 0], labels[labels % 2 == 0] // 2)
        parameters |= {f"correlations.{name}": value for name, value in tables.items()}
    return parameters
