"""Photographs of spectral cubes: clean, or with what a real sensor and file do to them."""

import io
import math
from typing import Any, NamedTuple

import numpy as np

from respectra._types import Array, Encoding
from respectra.evaluation.trials import camera_on
from respectra.io import Cube
from respectra.io.lazy import row_slices
from respectra.optics.camera import Camera
from respectra.optics.encodings import linear_to_srgb, resolve_encoding
from respectra.optics.illuminants import illuminant_power

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")

_MIDDLE_GREY = 0.18
# More than this, without a chosen exposure, means that the cube's scale is not 0 to 1.
_MOST_CLIPPED = 0.05


class Photograph(NamedTuple):
    """What `simulate` gives.

    `pixels` is float32, or uint8 or uint16 over the type's whole range. `exposure` is the factor
    on the camera's values, `clipped` the share of pixels that saturated, and `jpeg` the file.
    """

    pixels: Array
    exposure: float
    clipped: float = 0.0
    jpeg: bytes | None = None


def simulate(
    spectra: Any,
    camera: Any = "cie1964",
    *,
    illuminant: Any = None,
    exposure: float | str | None = None,
    photons: float | None = None,
    read_noise: float = 0.0,
    mosaic: str | None = None,
    demosaic: bool = True,
    encoding: Encoding = "linear",
    bits: int | None = None,
    jpeg: int | None = None,
    random_state: Any = 0,
) -> Photograph:
    """Photograph a `Cube`, or (rows, columns, bands) on the camera's grid.

    With no options this is `camera.observe`, the "clean track" of the NTIRE challenges.

    Args:
        spectra: The scene. It is read in strips. Invalid pixels give NaN, or black in integers.
        camera: A `Camera` or its name.
        illuminant: Lights a reflectance cube, scaled to leave white's largest channel as it was.
        exposure: A factor on the camera's values, or "auto" for a mean of 0.18. The default is 1;
            with noise or quantisation, it is whatever brings a perfect white to full scale.
        photons: Electrons at full scale, for Poisson shot noise.
        read_noise: The standard deviation of Gaussian noise, as a fraction of full scale.
        mosaic: A Bayer pattern, such as "RGGB": each pixel then records one channel.
        demosaic: Interpolate the mosaic bilinearly. If not, the image has one channel.
        encoding: "srgb" applies the sRGB curve. It does not change the primaries.
        bits: Clip, and quantise to 1 to 16 bits.
        jpeg: Compress at this quality, 1 to 100. That implies 8 bits.
        random_state: Seeds the noise.
    """
    bits = 8 if jpeg is not None and bits is None else bits
    _check(photons, read_noise, bits, jpeg)
    image, white = _observed(spectra, camera, illuminant)
    has_full_scale = bool(bits or photons or read_noise)
    gain = _gain(exposure, image, 1 / white if has_full_scale else 1.0)
    image *= np.float32(gain)
    clipped = float((image > 1 + 1e-6).any(axis=2).mean()) if bits else 0.0
    if exposure is None and clipped > _MOST_CLIPPED:
        raise ValueError(
            f"{clipped:.0%} of the pixels are brighter than a white of 1 and would clip; "
            "set the exposure to auto or to a number"
        )
    image = _noisy(image, photons, read_noise, np.random.default_rng(random_state))
    if mosaic is not None:
        image = _through_mosaic(image, mosaic.upper(), demosaic)
    if resolve_encoding(image.dtype, encoding, False) == "srgb":
        image = linear_to_srgb(image)
    if bits is None:
        return Photograph(image, gain)
    pixels = _quantised(image, bits)
    if jpeg is None:
        return Photograph(pixels, gain, clipped)
    pixels, file = _compressed(pixels, jpeg)
    return Photograph(pixels, gain, clipped, file)


def _check(photons: float | None, read_noise: float, bits: int | None, jpeg: int | None) -> None:
    if (photons is not None and not 0 < photons <= 1e12) or not 0 <= read_noise < math.inf:
        raise ValueError("photons must be above 0 and at most 1e12, and read noise 0 or more")
    if bits is not None and bits not in range(1, 17 if jpeg is None else 9):
        raise ValueError(f"bits must be 1 to 16, or to 8 for JPEG, not {bits}")
    if jpeg is not None and jpeg not in range(1, 101):
        raise ValueError(f"JPEG quality must be 1 to 100, not {jpeg}")


def _observed(spectra: Any, camera: Any, illuminant: Any) -> tuple[Array, float]:
    """The clean image, and the largest channel of a perfect white."""
    cube = spectra if isinstance(spectra, Cube) else Cube(np.asarray(spectra))
    if len(cube.shape) != 3 or not min(cube.shape):
        raise ValueError(f"a cube is (rows, columns, bands), not shape {cube.shape}")
    if cube.wavelengths is None:
        camera = Camera.of(camera)
    else:
        camera = camera_on(camera, np.unique(cube.wavelengths))
        cube = cube.resample(camera.wavelengths)
    white = float(camera.sensitivities.sum(axis=0).max())
    if illuminant is not None:
        if cube.quantity == "radiance":
            raise ValueError("the cube is radiance, so is already lit; leave out the illuminant")
        lit = camera.sensitivities * illuminant_power(illuminant, camera.wavelengths)[:, None]
        camera = Camera(camera.wavelengths, lit * (white / lit.sum(axis=0).max()))
    image = np.empty((*cube.shape[:2], camera.channels), np.float32)
    for rows in row_slices(cube.data):
        image[rows] = camera.observe(cube.data[rows])
    valid = np.isfinite(image).all(axis=2)
    image[~(valid if cube.mask is None else valid & cube.mask)] = np.nan
    return image, white


def _gain(exposure: float | str | None, image: Array, default: float) -> float:
    if exposure == "auto":
        known = image[np.isfinite(image)]
        if known.sum(dtype=float) <= 0:
            raise ValueError("the scene is black, so no exposure can bring it to grey")
        return _MIDDLE_GREY / float(known.mean(dtype=float))
    if isinstance(exposure, str) or (exposure is not None and not 0 < exposure < math.inf):
        raise ValueError(f"exposure must be a positive number or 'auto', not {exposure!r}")
    return default if exposure is None else float(exposure)


def _noisy(
    image: Array, photons: float | None, read_noise: float, random: np.random.Generator
) -> Array:
    for rows in row_slices(image):
        strip = image[rows]
        if photons:
            counts = random.poisson(np.fmax(strip, 0, dtype=float) * photons)
            np.copyto(strip, counts / photons, where=~np.isnan(strip))
        if read_noise:
            strip += np.float32(read_noise) * random.standard_normal(strip.shape, np.float32)
    return image


def _through_mosaic(image: Array, pattern: str, demosaic: bool) -> Array:
    from scipy.ndimage import convolve

    if pattern not in BAYER_PATTERNS:
        raise ValueError(f"unknown mosaic {pattern!r}; choose from {', '.join(BAYER_PATTERNS)}")
    if image.shape[2] != 3 or min(image.shape[:2]) < 2:
        raise ValueError(f"a Bayer mosaic needs 3 channels and 2 x 2 pixels, not {image.shape}")
    raw = np.zeros_like(image)
    for at, letter in enumerate(pattern):
        site = (slice(at // 2, None, 2), slice(at % 2, None, 2), "RGB".index(letter))
        raw[site] = image[site]
    if not demosaic:
        return raw.sum(axis=2, keepdims=True)
    square = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 4
    cross = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
    # Mirroring about the edge pixel keeps the pattern's phase.
    for channel, weights in enumerate((square, cross, square)):
        image[..., channel] = convolve(raw[..., channel], weights, mode="mirror")
    return image


def _quantised(image: Array, bits: int) -> Array:
    dtype = np.uint8 if bits <= 8 else np.uint16
    levels = 2**bits - 1
    steps = np.rint(np.nan_to_num(image).clip(0, 1) * levels)
    return np.rint(steps * (np.iinfo(dtype).max / levels)).astype(dtype)


def _compressed(pixels: Array, quality: int) -> tuple[Array, bytes]:
    from PIL import Image

    if pixels.shape[2] not in (1, 3):
        raise ValueError(f"JPEG holds 1 or 3 channels, not {pixels.shape[2]}; use TIFF or NumPy")
    file = io.BytesIO()
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.save(file, "JPEG", quality=quality)
    with Image.open(file) as decoded:
        return np.array(decoded).reshape(pixels.shape), file.getvalue()
