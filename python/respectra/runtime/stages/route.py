"""Route and map: the nearest representative of a key, then that representative's matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.directions import Directions
from respectra.runtime.stages.stage import Stage


@dataclass(frozen=True, eq=False, kw_only=True)
class Route(Stage):
    """`pixel @ maps[label]`, where `table` is the (count, channels, outputs) maps end to end.

    The key is the pixel or, with `follows`, the output of the stage before. A key that is not
    finite gives NaN. With `constant`, each representative has one row, which is the output.
    """

    directions: Directions
    pixel_channels: int
    follows: bool = False
    constant: bool = False

    kind = "route"

    def __post_init__(self) -> None:
        if not isinstance(self.directions, Directions) or self.directions.both_signs:
            raise TypeError("a route needs Directions with one sign for each representative")
        if self.channels not in range(1, MOST_CHANNELS + 1):
            raise ValueError(f"maps take 1 to {MOST_CHANNELS} channels, not {self.channels}")
        if not self.follows and self.directions.dimensions != self.channels:
            raise ValueError(
                f"the representatives have {self.directions.dimensions} channels, but the maps "
                f"take {self.channels}"
            )
        super().__post_init__()

    @classmethod
    def of(cls, directions: Directions, maps: Array, follows: bool = False) -> "Route":
        table = maps.reshape(-1, maps.shape[2])
        return cls(
            table=table, directions=directions, pixel_channels=maps.shape[1], follows=follows
        )

    def labeller(self) -> "Route":
        """The same search, with the label as its one output."""
        numbers = np.arange(len(self.directions))[:, None]
        return replace(self, table=numbers, skip=None, brightness=(0, np.inf), constant=True)

    @property
    def channels(self) -> int:
        return self.pixel_channels

    @property
    def rows(self) -> int:
        return len(self.directions) * (1 if self.constant else self.channels)

    @property
    def previous(self) -> int:
        return self.directions.dimensions if self.follows else 0

    @property
    def homogeneous(self) -> bool:
        return not self.constant

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, Array]:
        keys = previous if self.follows and previous is not None else pixels
        finite = np.isfinite(keys).all(axis=1, keepdims=True)
        labels = self.directions.nearest(np.where(finite, keys, 0))
        weights = np.where(finite, 1.0 if self.constant else pixels, np.nan)
        return weights, labels[:, None] * weights.shape[1] + np.arange(weights.shape[1])

    def row_colours(self) -> Array | None:
        return None if self.constant else np.tile(np.eye(self.channels), (len(self.directions), 1))

    def parameters(self) -> dict[str, Any]:
        return self.directions.tables | {"constant": bool(self.constant)}
