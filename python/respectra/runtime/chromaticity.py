"""Choosing the coordinates in which a lattice takes chromaticity."""

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.optics.encodings import SRGB_TO_XYZ

# Colours this much darker than the brightest are mostly noise, and say nothing about the gamut.
_NEGLIGIBLE = 0.02


def positive_basis(camera: Camera | None, colours: Array | None = None) -> Array:
    """A (3, 3) basis in which real colours have no negative coordinate, and grey has equal ones.

    The camera's response to each band bounds every real colour. Without a camera, the sample of
    (n, 3) `colours` stands in for it.
    """
    basis = SRGB_TO_XYZ if camera is not None and camera.srgb else np.eye(3)
    if camera is None and colours is None:
        return basis
    extremes = np.asarray(colours if camera is None else camera.sensitivities) @ basis
    gains = np.abs(extremes).sum(axis=0)
    gains = gains.max() / np.where(gains > 0, gains, gains.max()) if gains.any() else np.ones(3)
    extremes = extremes * gains
    sums = extremes.sum(axis=1)
    lit = sums > _NEGLIGIBLE * max(sums.max(), 0)
    # Each side of the triangle moves out just far enough.
    margins = -(extremes[lit] / sums[lit, None]).min(axis=0, initial=0)
    return (basis * gains) @ (np.eye(3) + margins)
