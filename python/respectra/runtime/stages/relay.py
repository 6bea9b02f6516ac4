"""A linear map of values that were computed elsewhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.runtime.stages.stage import Stage


@dataclass(frozen=True, eq=False, kw_only=True)
class Relay(Stage):
    """`previous @ table`.

    It starts the program of a model that looks beyond the pixel, so that whatever can follow or
    fold into a per-pixel program can follow that model too.
    """

    pixel_channels: int

    kind = "relay"

    def __post_init__(self) -> None:
        if self.channels not in range(1, MOST_CHANNELS + 1):
            raise ValueError(f"pixels have 1 to {MOST_CHANNELS} channels, not {self.channels}")
        super().__post_init__()

    @classmethod
    def identity(cls, channels: int, values: int) -> "Relay":
        return cls(table=np.eye(values), pixel_channels=channels)

    @property
    def channels(self) -> int:
        return self.pixel_channels

    @property
    def rows(self) -> int:
        return len(self.table)

    @property
    def previous(self) -> int:
        return self.rows

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, None]:
        return np.asarray(previous), None

    def parameters(self) -> dict[str, Any]:
        return {}
