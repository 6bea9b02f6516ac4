"""Any per-pixel model as a lattice."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.methods.base import Model
from respectra.optics.encodings import decode
from respectra.runtime.chromaticity import positive_basis
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape
from respectra.runtime.stages.lattice import Lattice

# About 1 MB for 31 bands without brightness, and 30 MB with it, of which an image touches little.
_FLAT_CELLS = 128
_LAYERED_CELLS = 96
_LAYERS = 49
# Layers span this far below the brightest colour; anything darker is scaled up to the lowest.
_OCTAVES = 12
_MOST_PROBES = 2**16


class BakedModel(Model):
    """A lattice made by `bake`.

    `error_` has the "mean", "p99" and "max" of its difference from the source model, where a
    pixel's is its largest band's difference over its largest band.
    """

    error_: dict[str, float]

    def __repr__(self) -> str:
        summary = ", ".join(f"{name} {error:.2%}" for name, error in self.error_.items())
        return f"BakedModel(error: {summary})"


def bake(
    model: Model,
    *,
    cells: int | None = None,
    layers: int | None = None,
    rgb: Any = None,
    encoding: str | None = None,
) -> BakedModel:
    """Tabulate a three-channel, per-pixel model, so that it runs at the speed of memory.

    An exposure-invariant model needs only a triangle of chromaticities, `cells` cells a side. Any
    other also has `layers` of brightness, and continues linearly beyond them.

    `rgb` (..., 3) is typical input. It sets the range of brightness, and `error_` is measured on
    it. The default is the model's sample of its training colours, or else colours from 0 to 1.
    """
    if not isinstance(model, Model):
        raise TypeError(f"bake takes a respectra model, not {type(model).__name__}")
    if not model.per_pixel or model.program.stages[0].previous:
        raise ValueError(f"{type(model).__name__} needs more than the pixel, so cannot be baked")
    if model.channels != 3:
        raise ValueError(f"a lattice serves 3 channels, not {model.channels}; use the model itself")
    colours = _probes(model, rgb, encoding)
    basis = positive_basis(model.camera, colours)
    # Lattices take the sum of the coordinates as brightness; keep it near 1.
    basis = basis / np.abs(colours @ basis).sum(axis=1).max()
    flat = model.program.exposure_invariant
    lattice = Lattice.sample(
        model.predict,
        basis,
        (_FLAT_CELLS if flat else _LAYERED_CELLS) if cells is None else cells,
        (1 if flat else _LAYERS) if layers is None else layers,
        (0, 1) if flat else (0.5 - _OCTAVES, 0.5),
    )
    baked = BakedModel(camera=model.camera)
    baked._adopt(Program.of(lattice), model.wavelengths, model.quantity)
    baked.colours_ = model.colours_
    if model.calibration_ is not None:
        baked.calibration_ = model.calibration_.repeated(baked.predict)
    baked.error_ = _difference(model.predict(colours), baked.predict(colours))
    return baked


def _probes(model: Model, rgb: Any, encoding: str | None) -> Array:
    if rgb is None:
        return _typical_colours() if model.colours_ is None else model.colours_
    pixels = np.asarray(rgb)
    spectra_shape(pixels.shape, 3, model.bands)
    pixels = pixels.reshape(-1, 3)
    pixels = decode(pixels[:: len(pixels) // _MOST_PROBES + 1], encoding, model.srgb)
    pixels = pixels[np.isfinite(pixels).all(axis=1) & pixels.any(axis=1)]
    if not len(pixels):
        raise ValueError("rgb has no finite pixel but black; pass a typical image")
    return pixels


def _typical_colours() -> Array:
    """Moderate saturations at every brightness up to 1."""
    random = np.random.default_rng(0)
    return random.uniform(0.4, 1, (4096, 3)) * random.uniform(0.02, 1, (4096, 1))


def _difference(source: Array, baked: Array) -> dict[str, float]:
    peaks = np.abs(source).max(axis=1)
    errors = np.abs(baked - source).max(axis=1) / np.where(peaks > 0, peaks, 1)
    return {
        "mean": float(errors.mean()),
        "p99": float(np.percentile(errors, 99)),
        "max": float(errors.max()),
    }
