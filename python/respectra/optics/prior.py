"""What surfaces and lights are usually like: spectra to learn from when there are none."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._storable import Storable
from respectra._types import Array
from respectra.optics.illuminants import illuminant_power
from respectra.optics.resampling import checked_wavelengths, resampling_matrix

# Reflectance is modelled as log(r / (_CEILING - r)): relative where dark, and bounded where bright.
_CEILING = 1.1
_DARKEST, _BRIGHTEST = 0.003, 1.05

# The shares of pixels that mix two surfaces, and that are lit partly by a second surface.
_MIXED, _BOUNCED = 0.3, 0.3
# The mean gloss and flare, which have the light's own spectrum, as a share of the surface's mean.
_GLOSS = 0.05

# An unknown light is daylight, a filament or one of these lamps, in these shares.
_LIGHT_SHARES = (0.5, 0.15, 0.35)
_LAMPS = (
    *("LED-B1", "LED-B2", "LED-B3", "LED-B4", "LED-B5", "LED-V1", "LED-V2"),
    *("FL2", "FL7", "FL8", "FL11", "HP3", "HP4", "HP5"),
)
_TABULATED = (380, 780)
_DISTINCT_LIGHTS = 512


def to_logits(reflectances: Array) -> Array:
    bounded = np.clip(reflectances, _DARKEST, _BRIGHTEST)
    return np.log(bounded / (_CEILING - bounded))


@dataclass(frozen=True, eq=False)
class SurfacePrior(Storable):
    """A mixture of Gaussians over `to_logits(reflectance)` at `wavelengths`.

    Component k has probability `shares[k]`, mean `means[k]` and covariance
    `factors[k].T @ factors[k]`.
    """

    wavelengths: Array
    shares: Array
    means: Array
    factors: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "wavelengths", checked_wavelengths(self.wavelengths))
        components, bands = len(self._freeze("shares", (None,))), len(self.wavelengths)
        self._freeze("means", (components, bands), np.float32)
        self._freeze("factors", (components, None, bands), np.float32)

    def surfaces(self, count: int, wavelengths: Any, random: np.random.Generator) -> Array:
        """(count, bands) float32 reflectances of single materials, in random order."""
        matrix = resampling_matrix(self.wavelengths, wavelengths).astype(np.float32)
        used = matrix.any(axis=1)
        counts = random.multinomial(count, self.shares / self.shares.sum())
        logits = np.vstack(
            [
                mean[used] + random.standard_normal((n, len(factor)), np.float32) @ factor[:, used]
                for n, mean, factor in zip(counts, self.means, self.factors, strict=True)
            ]
        )
        return (_CEILING / (1 + np.exp(-logits)) @ matrix[used])[random.permutation(count)]

    def pixels(self, count: int, wavelengths: Any, random: np.random.Generator) -> Array:
        """(count, bands) float32 reflectances as a scene shows them: mixed, bounced and glossy."""

        def amounts(share: float, most: float) -> Array:
            return most * np.maximum(1 - random.random((count, 1), np.float32) / share, 0)

        own = self.surfaces(count, wavelengths, random)
        spectra = own + amounts(_MIXED, 0.5) * (np.roll(own, 1, axis=0) - own)
        spectra *= 1 + amounts(_BOUNCED, 0.7) * (np.roll(own, 2, axis=0) - 1)
        gloss = _GLOSS * random.standard_exponential((count, 1), np.float32)
        return spectra + gloss * spectra.mean(axis=1, keepdims=True)


def common_lights(count: int, wavelengths: Array, random: np.random.Generator) -> Array:
    """(count, bands) float32 powers with a mean of 1: daylights, filaments, lamps and mixtures.

    Beyond the CIE's tables, daylights and lamps keep their last value.
    """
    grid, places = np.unique(np.clip(wavelengths, *_TABULATED), return_inverse=True)
    d50, d65, *lamps = (illuminant_power(name, grid)[places] for name in ("D50", "D65", *_LAMPS))
    warm, hot = (illuminant_power(kelvin, wavelengths) for kelvin in (2500, 4000))
    size = (_DISTINCT_LIGHTS, 1)
    # Both families are close to straight lines in the logarithm of power.
    kinds = [
        d65 * (d50 / d65) ** random.normal(0.3, 0.8, size),
        warm * (hot / warm) ** random.random(size),
        np.array(lamps)[random.integers(len(lamps), size=_DISTINCT_LIGHTS)],
    ]
    lights = np.choose(random.choice(len(kinds), size, p=_LIGHT_SHARES), kinds)
    lights = lights / np.maximum(lights.mean(axis=1, keepdims=True), 1e-30)
    lights += 0.5 * random.random(size) ** 4 * (np.roll(lights, 1, axis=0) - lights)
    return lights.astype(np.float32)[random.integers(_DISTINCT_LIGHTS, size=count)]
