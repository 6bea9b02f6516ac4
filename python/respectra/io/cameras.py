"""Camera sensitivities and illuminants."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from respectra._types import Array, PathLike
from respectra.io.curves import Curves, pick, read_curves
from respectra.io.errors import FileError, reading
from respectra.optics.camera import MOST_CHANNELS, Camera

_CAMERA_ARRAYS = ("sensitivities", "sensitivity", "filters", "crf", "css", "ssf", "response")
_LIGHT_ARRAYS = ("illumination", "illuminant", "spd", "power")
_COLOUR_WORDS = {"R": "r|red|rot|rouge", "G": "g[rb]?|green|grün|vert", "B": "b|blue|blau|bleu"}


def read_camera(
    path: PathLike,
    name: str | None = None,
    *,
    channels: Sequence[str] | None = None,
    wavelengths: ArrayLike | None = None,
) -> Camera:
    """Read a camera's spectral sensitivities, on the file's own grid and scale.

    Reads CSV and other text tables, rawtoaces JSON, the RIT database, MAT, NumPy and HDF5.
    Red, green and blue come out in that order, before any other channels, and two greens are
    averaged. Three unlabelled curves that peak in the blue, green and red are reversed.

    Args:
        path: The file.
        name: The camera, in a file of several. Case, spaces and the maker may be left out.
        channels: Labels for the file's curves in its own order, such as "BGR" or "RGGB".
        wavelengths: (bands,) in nanometres, for a file that states none.
    """
    path = Path(path)
    with reading(path, "camera sensitivities"):
        sets = read_curves(path, wavelengths, _CAMERA_ARRAYS)
        curves = list(sets.values())[pick(list(sets), name, "camera")]
        if channels is not None:
            if len(channels) != len(curves.names):
                raise FileError(f"it has {len(curves.names)} curves, not {len(channels)}")
            curves.names = list(channels)
        sensitivities = _in_rgb_order(curves, trust_order=channels is not None)
        if sensitivities.shape[1] > MOST_CHANNELS:
            raise FileError(
                f"it holds {sensitivities.shape[1]} curves, and a camera has at most "
                f"{MOST_CHANNELS} channels"
            )
        if not np.any(sensitivities, axis=0).all():
            raise FileError("one of its curves is zero everywhere; remove that column")
    return Camera(curves.wavelengths, sensitivities, name=curves.title or path.stem)


def colour_of(label: str) -> str | None:
    """ "R", "G" or "B" for a label such as "Red", "G2", "qe_b" or "R (%)"."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
    found = [
        colour
        for colour, pattern in _COLOUR_WORDS.items()
        if any(re.fullmatch(pattern, word) for word in words)
    ]
    # "Green (r)" is the green beside the red ones, while "far red" is a band of its own.
    if "G" in found and words[0] in ("g", "green"):
        return "G"
    return found[0] if len(found) == 1 and not {"far", "infra", "edge"} & set(words) else None


def rgb_of(colours: list[str | None], columns: list[Array]) -> Array | None:
    """The red, green and blue among labelled columns, with two greens averaged."""
    found = [[v for colour, v in zip(colours, columns, strict=True) if colour == c] for c in "RGB"]
    counts = [len(values) for values in found]
    if counts in ([1, 1, 1], [1, 2, 1]):
        return np.column_stack([np.mean(values, axis=0) for values in found])
    if counts.count(0) == 1 and None not in colours:
        raise FileError(f"it has no values for {'RGB'[counts.index(0)]}; add that column")
    return None


def _in_rgb_order(curves: Curves, trust_order: bool) -> Array:
    values = curves.values
    colours = [colour_of(name) for name in curves.names]
    if (rgb := rgb_of(colours, list(values.T))) is not None:
        return np.column_stack([rgb, values[:, [found is None for found in colours]]])
    if values.shape[1] == 3 and not trust_order:
        blue, green, red = curves.wavelengths[values.argmax(axis=0)]
        if blue < 500 <= green < 570 <= red < 700:
            return values[:, ::-1]
    return values


def read_illuminant(
    path: PathLike, name: str | int | None = None, *, wavelengths: ArrayLike | None = None
) -> tuple[Array, Array]:
    """Read a light's spectrum as (wavelengths, power): (bands,) nanometres, and the file's scale.

    Reads the same formats as `read_camera`, and the light of a NUS capture.

    Args:
        path: The file.
        name: The column's name, or its position from 0, in a file of several lights.
        wavelengths: (bands,) in nanometres, for a file that states none.
    """
    path = Path(path)
    with reading(path, "an illuminant"):
        lights = [
            (label or key, curves.wavelengths, power)
            for key, curves in read_curves(path, wavelengths, _LIGHT_ARRAYS).items()
            for label, power in zip(curves.names, curves.values.T, strict=True)
        ]
        _, grid, power = lights[pick([label for label, _, _ in lights], name, "illuminant")]
        if power.max() <= 0:
            raise FileError("the light has no power at any wavelength")
    return grid, power.copy()
