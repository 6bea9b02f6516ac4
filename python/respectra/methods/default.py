"""The main job: reflectance from an sRGB photograph."""

import copy
from functools import cache
from pathlib import Path
from typing import Any

from respectra.methods.base import Model, load

MODEL_PATH = Path(__file__).parents[1] / "data" / "default_model.npz"


def default_model() -> Model:
    """The bundled model from linear sRGB to reflectance under D65, at 400:10:700 nm.

    Its spectra are non-negative, give back every sRGB colour, and scale with the exposure. Each
    call returns a new object; they share their read-only arrays.
    """
    return copy.copy(_bundled())


def reconstruct(rgb: Any, **options: Any) -> Any:
    """Reflectance spectra (..., 31) for sRGB pixels (..., 3), by `default_model`.

    uint8 and uint16 are decoded as sRGB; floats are linear light, with white at 1. The options are
    those of `Model.predict`.

    >>> reconstruct([[0.6, 0.2, 0.1]]).shape
    (1, 31)
    """
    return _bundled().predict(rgb, **options)


@cache
def _bundled() -> Model:
    return load(MODEL_PATH)
