"""How different two spectra look."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.optics.illuminants import colour_science, illuminant_power
from respectra.runtime.errors import Errors, checked_pair, compare

# colour-science holds some forty float64 arrays of this length at once.
_STRIP_PIXELS = 2**14


def ciede2000(
    truth: Any,
    estimate: Any,
    *,
    wavelengths: Any = None,
    observer: str = "cie1964",
    illuminant: Any = None,
    white: Any = None,
    mask: Any = None,
    per_pixel: bool = False,
) -> Any:
    """The mean CIEDE2000 difference between the colours of two (..., bands) arrays.

    `wavelengths` defaults to 400:10:700. With an `illuminant`, the spectra are reflectances under
    that light, and white is a perfect reflector. Without, they are radiances, and white is found
    in the truth by `white_spectrum`. Either way, a (bands,) spectrum `white` overrides it.

    Sharma, Wu and Dalal, "The CIEDE2000 color-difference formula", 2005, through colour-science.
    """
    truth, estimate, mask = checked_pair(truth, estimate, mask)
    eye = Camera.named(observer, wavelengths)
    if illuminant is not None:
        light = illuminant_power(illuminant, eye.wavelengths)
        eye = Camera(eye.wavelengths, eye.sensitivities * light[:, None])
    true_colours, colours = eye.observe(truth), eye.observe(estimate)
    scored: Any = np.isfinite(true_colours).all(axis=-1) & (True if mask is None else mask)
    if not scored.any():
        return np.full(scored.shape, np.nan) if per_pixel else Errors().mean
    if white is None:
        white = white_spectrum(truth, scored) if illuminant is None else np.ones(eye.bands)
    found = _differences(true_colours[scored], colours[scored], eye.observe(white))
    if not per_pixel:
        return float(found.mean())
    differences = np.full(scored.shape, np.nan)
    differences[scored] = found
    return differences


def white_spectrum(spectra: Array, mask: Array | None = None, light: Array | None = None) -> Array:
    """An image's brightest near-achromatic spectrum, which the thesis (7.4.1) picks by hand.

    Of the brightest tenth of the pixels, a tenth lie nearest in angle to `light` (flat by default).
    This is the brightest of those.
    """
    spectra = spectra.reshape(-1, spectra.shape[-1])
    brightness = np.einsum("pb->p", spectra, dtype=np.float64)
    pixels = np.arange(len(spectra)) if mask is None else np.flatnonzero(mask)
    bright = pixels[brightness[pixels] >= np.quantile(brightness[pixels], 0.9)]
    neutral = np.broadcast_to(1.0 if light is None else light, spectra[bright].shape)
    angles = compare(neutral, spectra[bright], ["angular_error"], per_pixel=True)
    chroma: Any = angles["angular_error"].map
    grey = bright[chroma <= np.quantile(chroma, 0.1)]
    return spectra[grey[brightness[grey].argmax()]]


def _differences(first: Array, second: Array, white: Array) -> Array:
    """CIEDE2000 between two (n, 3) arrays of XYZ."""
    if white.shape != (3,) or not (white > 0).all():
        raise ValueError("white has no positive colour; pass white=, one spectrum of a white patch")
    colour = colour_science()
    chromaticity = white[:2] / white.sum()
    differences = np.empty(len(first))
    with colour.domain_range_scale("reference"), np.errstate(all="ignore"):
        for start in range(0, len(first), _STRIP_PIXELS):
            strip = slice(start, start + _STRIP_PIXELS)
            labs = [
                colour.XYZ_to_Lab(xyz[strip] / white[1], chromaticity) for xyz in (first, second)
            ]
            differences[strip] = colour.difference.delta_E_CIE2000(*labs)
    return np.where(np.isfinite(second).all(axis=1), differences, np.nan)
