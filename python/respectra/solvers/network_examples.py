"""The pixels that a network learns from."""

from dataclasses import dataclass, replace

import numpy as np

from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.runtime.level import image_level
from respectra.solvers.batch import Batch
from respectra.solvers.training_set import TrainingSet

# The spreads of the variations: bands of shift in 31, the power of another material's colour
# multiplied in, and the natural logarithm of a change of shading.
_SHIFT, _TINT, _SHADING = 1.0, 0.45, 0.3
# Colours that are a linear function of the spectra to within this share imply a camera.
_LINEAR = 1e-3
# A camera that misses the colours by more than this share did not take them.
_MISMATCH = 0.25


@dataclass(frozen=True)
class Examples:
    """float32 `rgb` (n, channels) and `spectra` (n, bands), with (n, 1) `weights` and `levels`.

    `floor` is the least divisor of a relative error.
    """

    rgb: Array
    spectra: Array
    weights: Array
    levels: Array
    floor: float

    def __len__(self) -> int:
        return len(self.rgb)

    @classmethod
    def of(cls, batch: Batch, floor: float, levels: Array | None = None) -> "Examples":
        ones = np.ones((len(batch), 1), np.float32)
        weights = ones if batch.weights is None else batch.weights[:, None] / batch.weights.mean()
        parts = (batch.rgb, batch.spectra, weights, ones if levels is None else levels[:, None])
        rgb, spectra, weights, levels = (np.asarray(part, np.float32) for part in parts)
        return cls(rgb, spectra, weights, levels, floor)

    @classmethod
    def sample(
        cls, data: TrainingSet, count: int, floor: float, seed: int | None, with_levels: bool
    ) -> "Examples":
        """About `count` pixels, each with its image's level if that is wanted."""
        if not with_levels:
            return cls.of(data.sample(count, seed), floor)
        random = np.random.default_rng(seed)
        batches, levels = [], []
        for image in data.images():
            usable = np.flatnonzero(image.valid)
            wanted = min(-(-len(usable) * count // data.count), len(usable))
            at = np.unravel_index(random.choice(usable, wanted, replace=False), image.valid.shape)
            weights = None if image.weights is None else image.weights[at]
            batches.append(Batch(image.rgb[at], image.spectra[at], weights))
            level = image_level(np.where(image.valid[..., None], image.rgb, 0))
            levels.append(np.full(wanted, level))
        return cls.of(Batch.joined(batches), floor, np.concatenate(levels))

    def loss_weights(self) -> Array:
        """(n, bands): what turns absolute errors into relative ones, where truth is positive."""
        return (self.spectra > 0) * self.weights / np.maximum(self.spectra, self.floor)

    def with_variations(self, sensitivities: Array, random: np.random.Generator) -> "Examples":
        """These examples, then one like each but of a slightly different material.

        Variations apply to the spectrum over the typical one, so that the light and the
        instrument's own ripple stay where they are.
        """
        count, bands = self.spectra.shape

        def draw(spread: float) -> Array:
            return spread * random.standard_normal((count, 1), np.float32)

        positive = np.maximum(self.spectra, np.float32(1e-3 * self.floor))
        means = positive.mean(axis=1, keepdims=True)
        logs = np.log(positive / means)
        typical = np.median(logs[:: count // 1024 + 1], axis=0)
        logs = _shifted(logs - typical, draw(_SHIFT * bands / 31))
        # Bright pixels show materials; dark ones mostly show stray light.
        others = random.choice(count, count, p=means[:, 0] / means.sum(dtype=np.float64))
        shapes = np.exp(logs + draw(_TINT) * logs[others] + typical)
        spectra = means * shapes / shapes.mean(axis=1, keepdims=True)
        # Adding the change keeps whatever noise the colours had.
        rgb = self.rgb + (spectra - self.spectra) @ sensitivities.astype(np.float32)
        return replace(
            self,
            rgb=np.vstack([self.rgb, rgb]),
            spectra=np.vstack([self.spectra, spectra]),
            weights=np.vstack([self.weights, self.weights]),
            levels=np.vstack([self.levels, self.levels * np.exp(draw(_SHADING))]),
        )


def sensitivities_behind(sample: Batch, camera: Camera | None) -> tuple[Array, bool]:
    """The (bands, channels) map from spectra to colours, and whether it can be held to.

    Without a camera it is fitted, and holds only if it explains the colours almost exactly.
    """
    scales = np.abs(sample.spectra).sum(axis=1, keepdims=True, dtype=float)
    spectra, rgb = sample.spectra / scales, sample.rgb / scales
    if camera is None:
        sensitivities = np.linalg.lstsq(spectra, rgb, rcond=1e-6)[0]
    else:
        sensitivities = camera.sensitivities
    misses = np.abs(spectra @ sensitivities - rgb).sum(axis=1) / np.abs(rgb).sum(axis=1)
    if camera is None:
        return sensitivities, len(sample) > 2 * len(sensitivities) and np.median(misses) < _LINEAR
    # The brighter half, since noise can swamp the rest.
    if (miss := np.median(misses[scales[:, 0] >= np.median(scales)])) > _MISMATCH:
        raise ValueError(
            f"rgb differs from camera.observe(spectra) by {miss:.0%}, so spectra cannot give back "
            "these colours; scale the camera to match the images, or leave it out"
        )
    return sensitivities, True


def _shifted(rows: Array, shifts: Array) -> Array:
    """Each row read `shifts` bands further on, by linear interpolation."""
    count, bands = rows.shape
    places = np.clip(np.arange(bands, dtype=np.float32) + shifts, 0, bands - 1)
    below = np.floor(places)
    first = below.astype(np.intp) + bands * np.arange(count)[:, None]
    low, high = rows.take(first), rows.take(first + 1, mode="clip")
    return low + (places - below) * (high - low)
