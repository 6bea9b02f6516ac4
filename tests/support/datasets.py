"""Measured data, found through RESPECTRA_DATA."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest


def data_dir():
    folder = os.environ.get("RESPECTRA_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set RESPECTRA_DATA to the folder of measured data")
    return Path(folder)


@cache
def cave_cubes():
    """Every CAVE scene by name, as (256, 256, 31) float32 reflectance, dead border included."""
    paths = sorted((data_dir() / "cave").glob("*.npz"))
    return tuple(np.load(path)["cube"] / np.float32(65535) for path in paths)


def published(name):
    return np.load(data_dir() / "published" / f"{name}.npz")
