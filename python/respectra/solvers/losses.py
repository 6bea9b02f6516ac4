"""The losses that regressions minimise, and what protects them from faulty data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array

LOSSES = ("ls", "ls-per-channel", "rels", "relad")
RELATIVE_LOSSES = ("rels", "relad")
# As in math/losses.hpp: Algorithm 1 takes no relative error to be smaller.
LEAST_DEVIATION = 1e-6


@dataclass(frozen=True)
class Guard:
    """How a pass treats extreme pixels. The defaults are the thesis's: it does not.

    A relative error divides by no less than `floor`. An entry is dead if `pixel @ pilot`
    is above the floor and over ten times the entry. Outside the `brightness` range of the pixel's
    L1 norm, the model continues linearly.
    """

    floor: float = 0.0
    pilot: Array | None = None
    brightness: tuple[float, float] = (0.0, math.inf)


def checked_loss(loss: object) -> str:
    if not isinstance(loss, str) or loss not in LOSSES:
        raise ValueError(f"loss must be one of {', '.join(map(repr, LOSSES))}, not {loss!r}")
    return loss


def checked_amounts(values: Any, name: str, shape: tuple[int, ...] = ()) -> Array:
    """Finite, non-negative float64 numbers, broadcast to `shape`."""
    given = np.asarray(values)
    if given.dtype.kind not in "iuf" or not (np.isfinite(given) & (given >= 0)).all():
        shown = f", not {values!r}" if not given.ndim else ""
        raise ValueError(f"{name} must be finite and not negative{shown}")
    try:
        return np.broadcast_to(given.astype(float), shape)
    except ValueError:
        wanted = f" or have shape {shape}" if shape else ""
        raise ValueError(f"{name} must be one number{wanted}, not shape {given.shape}") from None
