"""Sets of cameras to compare."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from respectra._types import Array, PathLike
from respectra.evaluation.trials import camera_on
from respectra.io import read_camera
from respectra.optics.camera import Camera

#: The thesis's Table 3.6, as the RIT database spells them.
THESIS_CAMERAS = (
    "Canon 1DMarkIII",
    "Hasselblad H2",
    "Nikon D3X",
    "Nokia N900",
    "Olympus E-PL2",
    "Pentax K-5",
    "Point Grey Grasshopper 50S5C",
    "Phase One",
    "SONY NEX-5N",
)
#: Those that Jia et al. swap (section 4.3).
SWAPPED_CAMERAS = ("Canon 20D", "Canon 5DMarkII", "Canon 1DMarkIII", "Nikon D90")


def thesis_cameras(database: PathLike) -> list[Any]:
    """The CIE 1964 observer and the thesis's nine cameras, from the RIT database's text file.

    Jiang, Liu, Gu and Süsstrunk, "What is the space of spectral sensitivity functions for digital
    color cameras?", WACV 2013.
    """
    return ["cie1964", *(read_camera(database, name) for name in THESIS_CAMERAS)]


def comparable(cameras: Any, wavelengths: Array) -> dict[str, Camera]:
    """Cameras by name on one grid, each scaled so that its largest channel sees flat 1 as 1.

    A file's scale is arbitrary, and would otherwise pass for a change of exposure.
    """
    listed = [cameras] if isinstance(cameras, str | Camera) else cameras
    pairs = cameras.items() if isinstance(cameras, Mapping) else ((None, c) for c in listed)
    found: dict[str, Camera] = {}
    for number, (label, given) in enumerate(pairs, 1):
        camera = camera_on(given, wavelengths)
        name = str(label or camera.name or f"camera {number}")
        if name in found:
            raise ValueError(f"two cameras are called {name!r}; pass {{label: camera}}")
        white = camera.sensitivities.sum(axis=0).max()
        scale = 1 if np.isclose(white, 1) else white
        found[name] = replace(camera, sensitivities=camera.sensitivities / scale, name=name)
    if len(found) < 2:
        raise ValueError("a comparison of cameras needs two or more")
    return found
