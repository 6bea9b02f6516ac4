"""Generated colour profiles, RAW files and small models to give photos to."""

from dataclasses import replace

import imagecodecs
import numpy as np
import tifffile

import respectra as rs
from respectra.optics.encodings import srgb_to_linear
from tests.support import synthetic

DISPLAY_P3 = imagecodecs.cms_profile(
    "rgb",
    whitepoint=(0.3127, 0.3290, 1),
    primaries=(0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1),
    transferfunction=np.rint(65535 * srgb_to_linear(np.linspace(0, 1, 1024))).astype(np.uint16),
)


def linear_model(srgb=False, quantity="radiance"):
    """Least squares for a generated camera, whose channels each give 1 for a flat spectrum."""
    camera, spectra = replace(synthetic.camera(), srgb=srgb), synthetic.spectra(200)
    model = rs.LinearRegression(loss="ls", camera=camera)
    return model.fit(camera.observe(spectra), spectra, quantity=quantity)


def save_dng(path, colour):
    """A flat Bayer image of these fractions of saturation. Its white is (0.5, 1, 0.75)."""
    red, green, blue = (round(200 + 4000 * value) for value in colour)
    mosaic = np.tile(np.uint16([[red, green], [green, blue]]), (32, 40))
    xyz_to_camera = (7, -1, -1, -4, 12, 2, -1, 2, 6)
    tags = [
        (33421, "H", 2, (2, 2)),  # The size of the colour filter's pattern,
        (33422, "B", 4, (0, 1, 1, 2)),  # and its colours.
        (50706, "B", 4, (1, 4, 0, 0)),  # The DNG version.
        (50708, "s", 0, "Generated camera"),
        (50714, "H", 1, 200),  # The black level,
        (50717, "H", 1, 4200),  # and saturation.
        (50721, "2i", 9, [part for value in xyz_to_camera for part in (value, 10)]),
        (50728, "2I", 3, (1, 2, 1, 1, 3, 4)),  # The neutral colour, as shot.
    ]
    tifffile.imwrite(path, mosaic, photometric="cfa", extratags=tags, metadata=None)
    return path
