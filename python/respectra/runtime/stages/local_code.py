"""A locality-constrained affine code: weights on the nearest atoms that mix them into a point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.stages.stage import Stage

# As in cpp/math/stages/local_code.hpp.
MOST_ATOMS, MOST_NEIGHBOURS, MOST_DIMENSIONS = 4096, 64, 32
_NEAREST, _LEAST_WEIGHT = 1e-18, 1e-12
_BLOCK_VALUES = 2**20


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalCode(Stage):
    """Codes the stage before's output over `atoms` (count, dimensions). `table` has a row for each.

    The weights on the nearest `neighbours` atoms sum to 1 and minimise
    `|point - weights @ atoms|**2 + ridge * reach**2 * sum(weights**2 / closeness)`, where `reach`
    is the distance to the next nearest atom. Closeness is `(1 - (distance / reach)**2)**2` over
    its sum. It falls to zero as an atom leaves the neighbourhood, so the output has no seams.
    """

    atoms: Array
    neighbours: int
    pixel_channels: int
    ridge: float = 0.02

    kind = "local_code"

    def __post_init__(self) -> None:
        count, dimensions = self._freeze("atoms", (None, None)).shape
        if count > MOST_ATOMS or dimensions > MOST_DIMENSIONS:
            raise ValueError(f"a code has at most {MOST_ATOMS} atoms of {MOST_DIMENSIONS} values")
        if self.neighbours not in range(1, min(count, MOST_NEIGHBOURS + 1)):
            raise ValueError(
                f"{count} atoms cannot give {self.neighbours!r} neighbours and one more"
            )
        if self.channels not in range(1, MOST_CHANNELS + 1) or not 1e-4 <= self.ridge <= 1e4:
            raise ValueError(f"a code needs 1 to {MOST_CHANNELS} channels and a moderate ridge")
        super().__post_init__()

    @property
    def channels(self) -> int:
        return self.pixel_channels

    @property
    def rows(self) -> int:
        return len(self.atoms)

    @property
    def previous(self) -> int:
        return int(self.atoms.shape[1])

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, Array]:
        return self.code(np.asarray(previous))

    def code(self, points: Array) -> tuple[Array, Array]:
        """The (n, neighbours) weights of (n, dimensions) points, and their atoms."""
        blocks = np.array_split(points, len(points) * self.rows // _BLOCK_VALUES + 1)
        rows = np.vstack([self._nearest(block) for block in blocks])
        offsets = self.atoms[rows] - points[:, None]
        squares = np.square(offsets).sum(axis=2) + _NEAREST
        reach, offsets = squares[:, -1:], offsets[:, :-1]
        closeness = (1 - squares[:, :-1] / reach) ** 2 + _LEAST_WEIGHT
        closeness /= closeness.sum(axis=1, keepdims=True)
        mean = closeness[:, None] @ offsets
        centred = offsets - mean
        covariance = (closeness[..., None] * centred).mT @ centred
        covariance += self.ridge * reach[..., None] * np.eye(self.previous)
        tilts = centred @ np.linalg.solve(covariance, mean.mT)
        return closeness * (1 - tilts[..., 0]), rows[:, :-1]

    def parameters(self) -> dict[str, Any]:
        atoms = self.atoms.astype(np.float32)
        return {"atoms": atoms, "neighbours": self.neighbours, "ridge": float(self.ridge)}

    def _nearest(self, points: Array) -> Array:
        """The neighbours in any order, then the next nearest."""
        squares = np.square(self.atoms).sum(axis=1) - 2 * points @ self.atoms.T
        return np.argpartition(squares, self.neighbours)[:, : self.neighbours + 1]
