"""Giving an estimate its pixel's colour, without any negative band."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import MOST_CHANNELS
from respectra.optics.metamers import BAND_FLOOR, WEAKEST_RESPONSE, ColourSpace
from respectra.runtime.stages.stage import Stage


@dataclass(frozen=True, eq=False, kw_only=True)
class Correction(Stage):
    """`metamers.correct` on the stage before's output. The weights are the corrected bands.

    Combinations of channels to which the camera responds less than `weakest` times its strongest
    are left as the estimate has them, since matching them would amplify noise.
    """

    sensitivities: Array
    weakest: float = WEAKEST_RESPONSE

    kind = "correction"

    def __post_init__(self) -> None:
        if not self._freeze("sensitivities", (None, None)).any() or self.channels > MOST_CHANNELS:
            raise ValueError(f"a correction needs a camera that sees, in 1 to {MOST_CHANNELS} ways")
        if not WEAKEST_RESPONSE <= self.weakest <= 1:
            raise ValueError(f"weakest must be from {WEAKEST_RESPONSE} to 1, not {self.weakest}")
        super().__post_init__()

    @classmethod
    def of(cls, sensitivities: Array, weakest: float = WEAKEST_RESPONSE) -> "Correction":
        """The correction for a camera's (bands, channels) sensitivities."""
        return cls(table=np.eye(len(sensitivities)), sensitivities=sensitivities, weakest=weakest)

    @property
    def channels(self) -> int:
        return int(self.sensitivities.shape[1])

    @property
    def rows(self) -> int:
        return len(self.sensitivities)

    @property
    def previous(self) -> int:
        return self.rows

    @property
    def homogeneous(self) -> bool:
        return True

    @cached_property
    def _space(self) -> ColourSpace:
        return ColourSpace.of(self.sensitivities, self.weakest)

    def encode(self, pixels: Array, previous: Array | None, level: float) -> tuple[Array, None]:
        return self._space.correct(np.asarray(previous), pixels), None

    def parameters(self) -> dict[str, Any]:
        space = self._space
        return {
            "rank": len(space.responses),
            "band_floor": BAND_FLOOR,
            "basis": space.basis.astype(np.float32),
            "exact_basis": space.basis,
            "coordinates": space.coordinates,
            "slack": space.slack,
        }
