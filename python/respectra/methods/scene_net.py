"""A small network on chromaticity and on brightness relative to the image's own level."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.pixel_net import NetworkEstimator
from respectra.runtime import backends, reference
from respectra.runtime.level import image_level
from respectra.runtime.requests import checked_level, spectra_shape


class SceneNet(NetworkEstimator):
    """`PixelNet` with one more input: the pixel's brightness relative to its image's `level`.

    Scaling an image scales its spectra. `predict` takes the last two axes before the channels as
    an image, so each image of a batch has its own level; a table of pixels is one image. Pass
    `level=model.level(whole_image)` to make tiles or video frames agree with the whole.

    Fit it on whole images, or on a sequence with a table of pixels from each. The lattice has
    `layers` of brightness; the other arguments are `PixelNet`'s.
    """

    _relative = True

    def __init__(
        self,
        hidden: Sequence[int] = (64, 64),
        *,
        n_steps: int = 8000,
        n_networks: int = 4,
        cells: int = 80,
        layers: int = 12,
        camera: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.n_steps = n_steps
        self.n_networks = n_networks
        self.cells = cells
        self.layers = layers
        self.camera = camera
        self.random_state = random_state

    @property
    def per_pixel(self) -> bool:
        return False

    def level(self, rgb: Any, encoding: str | None = None) -> float | Array:
        """An L1 norm between the image's highlights and its shadows, or an array for a batch.

        `rgb` only needs `shape` and slicing, and little of it is read.
        """
        if not hasattr(rgb, "shape"):
            rgb = np.asarray(rgb)
        batch = spectra_shape(rgb.shape, self.channels, self.bands)[:-3]
        levels = [image_level(rgb, encoding, self.srgb, index) for index in np.ndindex(batch)]
        return np.reshape(levels, batch) if batch else levels[0]

    def image_options(self, rgb: Any, encoding: str | None = None) -> dict[str, Any]:
        return {"level": self.level(rgb, encoding)}

    def reference(self, rgb: Array, level: Any = None) -> Array:
        rgb = np.asarray(rgb)
        spectra = np.empty(spectra_shape(rgb.shape, self.channels, self.bands))
        for index, own in _each_level(self.level(rgb) if level is None else level, rgb.shape):
            spectra[index] = reference.run(self.program, rgb[index], own)
        return spectra

    def _run(self, pixels: Array, level: Any = None, out: Any = None, **options: Any) -> Any:
        if level is None:
            level = self.level(pixels, options.get("encoding"))
        shape = (*pixels.shape[:-1], self.bands)
        out = backends.prepare_output(pixels, shape, out, options.get("dtype"))
        for index, own in _each_level(level, pixels.shape):
            super()._run(pixels[index], out=out[index], level=own, **options)
        return out


def _each_level(level: Any, shape: tuple[int, ...]) -> list[tuple[tuple[int, ...], float]]:
    """The parts of an array of this shape that have a level of their own, and those levels."""
    levels = np.asarray(level, float)
    if levels.ndim and levels.shape != shape[:-3]:
        raise ValueError(
            f"level must be a number, or one for each image of a batch, with shape {shape[:-3]}, "
            f"not {levels.shape}"
        )
    return [(index, checked_level(own)) for index, own in np.ndenumerate(levels)]
