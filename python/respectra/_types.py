"""Type aliases shared by every layer."""

import os
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
PathLike: TypeAlias = str | os.PathLike[str]
Encoding: TypeAlias = Literal["srgb", "linear"]
Quantity: TypeAlias = Literal["reflectance", "radiance"]
