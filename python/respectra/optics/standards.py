"""Standard observers, lights and the ColorChecker, as colour-science tabulates them.

They are bundled because importing colour-science takes longer than making a model.
scripts/build_bundled.py writes the file.
"""

from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from respectra._types import Array

STANDARDS_PATH = Path(__file__).parents[1] / "data" / "standards.npz"

Kind = Literal["camera", "light", "chart"]


@cache
def standard_names(kind: Kind) -> tuple[str, ...]:
    """colour-science's names for the tables of this kind."""
    with np.load(STANDARDS_PATH) as tables:
        return tuple(key.partition(":")[2] for key in tables if key.startswith(kind))


@cache
def standard_table(kind: Kind, name: str) -> tuple[Array, Array]:
    """Read-only (n,) wavelengths and (n, curves) values."""
    with np.load(STANDARDS_PATH) as tables:
        table = tables[f"{kind}:{name}"]
    table.flags.writeable = False
    return table[:, 0], table[:, 1:]


def colour_checker() -> tuple[Array, Array]:
    """Wavelengths, and the (24, n) reflectances of BabelColor's average ColorChecker."""
    wavelengths, patches = standard_table("chart", "BabelColor Average")
    return wavelengths, patches.T
