"""How far to trust a spectrum: bounds on each band, and flags on each pixel."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from respectra._core import networks
from respectra._types import Array
from respectra.methods.calibration import Calibration
from respectra.optics.camera import Camera
from respectra.optics.encodings import decode
from respectra.optics.metamers import fundamental_matrix
from respectra.runtime import cpu
from respectra.runtime.backends import like, on_device, to_host
from respectra.runtime.chromaticity import positive_basis
from respectra.runtime.program import Program
from respectra.runtime.stages.correction import Correction
from respectra.runtime.stages.lattice import Lattice
from respectra.runtime.stages.projection import Projection

if TYPE_CHECKING:
    from respectra.methods.base import Model

# The first three are also in cpp/cpu/intervals.hpp.
CLIPPED, TOO_DARK, UNFAMILIAR, UNREACHABLE = 1, 2, 4, 8

# Too dark is under this share of the brightest familiar value, or under this integer code.
_DARKEST_SHARE, _DARKEST_CODE = 0.002, 8
# A model whose colours go past this does not take images that saturate at 1.
_LARGEST_UNIT_VALUE = 1.5
# A colour is unreachable if the nearest real one differs by this share of its L1 norm.
_LARGEST_MISS = 2e-4
# Noise alone moves colours along the weakest combinations of many channels.
_WEAKEST_COMBINATION = 0.03
_CELLS = 128


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`lower` and `upper` have the spectra's shape; `flags` (uint8) has a value for each pixel.

    On new scenes like the training ones, about `confidence` of true values lie within the bounds.
    That does not hold for flagged pixels.
    """

    lower: Any
    upper: Any
    flags: Any
    confidence: float

    def __getitem__(self, rows: Any) -> "Uncertainty":
        """Part of an image whose bands are on the last axis."""
        return Uncertainty(self.lower[rows], self.upper[rows], self.flags[rows], self.confidence)

    @property
    def clipped(self) -> Any:
        """A channel is saturated, so the colour is not the scene's."""
        return self.flags & CLIPPED > 0

    @property
    def too_dark(self) -> Any:
        """Noise or rounding decides the colour."""
        return self.flags & TOO_DARK > 0

    @property
    def unfamiliar(self) -> Any:
        """The chromaticity is far from all that the model learnt from, or is not finite."""
        return self.flags & UNFAMILIAR > 0

    @property
    def unreachable(self) -> Any:
        """No non-negative spectrum has this colour through the model's camera."""
        return self.flags & UNREACHABLE > 0


def predict_with_uncertainty(
    model: "Model",
    rgb: Any,
    *,
    confidence: float = 0.9,
    saturation: float | None = None,
    **options: Any,
) -> tuple[Any, Uncertainty]:
    """`model.predict(rgb, **options)`, and its `Uncertainty`.

    `saturation` is the linear value at which the sensor clips. It is 1 for integers, and for
    floats unless the model learnt from much larger values.
    """
    calibration = model.calibration_
    if calibration is None:
        raise ValueError(
            "this model has never been compared with true spectra, so it has no uncertainty; "
            "use a model made by fit, for_camera or default_model"
        )
    intervals = calibration.intervals(confidence)
    model._check_colour_space(rgb)
    stored = to_host(rgb)
    spectra = model.predict(rgb if on_device(rgb) else stored, **options)

    axis, threads = options.get("channel_axis", -1), options.get("threads")
    encoding = options.get("encoding")
    with np.errstate(over="ignore"):
        pixels = np.moveaxis(decode(stored, encoding, model.srgb), axis, -1)
        flat = np.ascontiguousarray(pixels, np.float32).reshape(-1, model.channels)
    limits = _limits(calibration, stored.dtype, encoding, model.srgb, saturation)
    rows = np.moveaxis(to_host(spectra), axis, -1).reshape(-1, model.bands)
    lower, upper, flags = networks.bound(flat, rows, intervals, *limits, threads)
    if calibration.camera is not None:
        flags |= _unreachable(calibration.camera, flat, threads) * np.uint8(UNREACHABLE)

    def shaped(bound: Array) -> Any:
        bound = bound.astype(spectra.dtype, copy=False).reshape(*pixels.shape[:-1], model.bands)
        return like(rgb, np.moveaxis(bound, -1, axis))

    flags = like(rgb, flags.reshape(pixels.shape[:-1]))
    return spectra, Uncertainty(shaped(lower), shaped(upper), flags, confidence)


def _limits(
    calibration: Calibration, dtype: Any, encoding: str | None, srgb: bool, saturation: float | None
) -> tuple[float, float]:
    """The linear values under which a pixel is too dark, and from which it is clipped."""
    brightest = float(np.quantile(calibration.colours.max(axis=1), 0.99))
    darkest = _DARKEST_SHARE * brightest
    if dtype.kind == "u":
        darkest = max(darkest, float(decode(np.array(_DARKEST_CODE, dtype), encoding, srgb)))
    if saturation is None:
        saturation = 1 if dtype.kind == "u" or brightest <= _LARGEST_UNIT_VALUE else math.inf
    if not saturation > 0:
        raise ValueError(f"saturation must be a positive linear value, not {saturation}")
    # Colour conversions leave a saturated value a little short.
    return darkest, saturation * (1 - 1e-5)


def _unreachable(camera: Camera, pixels: Array, threads: int | None) -> Array:
    misses = cpu.run(_miss_program(camera), pixels, threads=threads)
    ones = np.ones(camera.channels, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.abs(misses, out=misses) @ ones > np.abs(pixels) @ (_LARGEST_MISS * ones)


@lru_cache(maxsize=8)
def _miss_program(camera: Camera) -> Program:
    """From a colour to its difference from the nearest that a non-negative spectrum has."""
    curves, less_pixel = camera.sensitivities, -np.eye(camera.channels)
    correction = Correction.of(curves, _WEAKEST_COMBINATION)
    fundamental = fundamental_matrix(curves, _WEAKEST_COMBINATION)
    nearest = Program.of(Projection.linear(fundamental), correction).fold(curves)
    if camera.channels != 3:
        return nearest.fold(None, -fundamental @ curves)
    lattice = Lattice.sample(lambda rgb: cpu.run(nearest, rgb), positive_basis(camera), _CELLS)
    return Program.of(lattice).fold(None, less_pixel)
