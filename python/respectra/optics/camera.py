"""Cameras: the linear map from spectra to channel values."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from respectra._storable import Storable
from respectra._types import Array
from respectra.optics.resampling import (
    DEFAULT_WAVELENGTHS,
    checked_wavelengths,
    resample_curves,
)
from respectra.optics.standards import standard_table

MOST_CHANNELS = 32

# Each name's standard table.
_NAMED = {
    "cie1931": "CIE 1931 2 Degree Standard Observer",
    "cie1964": "CIE 1964 10 Degree Standard Observer",
    "cie2015-2": "CIE 2015 2 Degree Standard Observer",
    "cie2015-10": "CIE 2015 10 Degree Standard Observer",
    "nikon-d5100": "Nikon 5100 (NPL)",
    "sigma-sd-merrill": "Sigma SDMerill (NPL)",
}
CAMERA_NAMES = tuple(_NAMED)


@dataclass(frozen=True, eq=False, repr=False)
class Camera(Storable):
    """Spectral sensitivities, used as given and never rescaled.

    `wavelengths` is (bands,) in nanometres, rising; `sensitivities` is (bands, channels), with 1 to
    32 channels. `srgb` says that the channels are linear sRGB, which lets a model decode integer
    images without being told how.

    >>> Camera([450, 550, 650], np.eye(3)[::-1]).observe([0.1, 0.2, 0.7])
    array([0.7, 0.2, 0.1])
    """

    wavelengths: Array
    sensitivities: Array
    _: KW_ONLY
    name: str | None = None
    srgb: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "wavelengths", checked_wavelengths(self.wavelengths))
        if np.ndim(self.sensitivities) == 1:
            object.__setattr__(self, "sensitivities", np.reshape(self.sensitivities, (-1, 1)))
        self._freeze("sensitivities", (self.bands, None))
        if self.channels > MOST_CHANNELS:
            raise ValueError(f"a camera has 1 to {MOST_CHANNELS} channels, not {self.channels}")
        if not self.sensitivities.any():
            raise ValueError("the camera's sensitivities are zero at all of these wavelengths")
        if self.srgb and self.channels != 3:
            raise ValueError(f"an sRGB camera has 3 channels, not {self.channels}")

    @classmethod
    def named(cls, name: str, wavelengths: Any = None) -> "Camera":
        """A standard observer or camera, sampled at `wavelengths` (400:10:700 by default).

        It is scaled so that its largest column sums to 1. `CAMERA_NAMES` lists the names.
        """
        if name.lower() not in _NAMED:
            raise ValueError(f"unknown camera {name!r}; choose from {', '.join(_NAMED)}")
        measured = cls(*standard_table("camera", _NAMED[name.lower()]))
        grid = DEFAULT_WAVELENGTHS if wavelengths is None else checked_wavelengths(wavelengths)
        curves = np.concatenate(
            [resample_curves(measured.wavelengths, measured.sensitivities, [at]) for at in grid]
        )
        return cls(grid, curves / (curves.sum(axis=0).max() or 1), name=name.lower())

    @classmethod
    def of(cls, camera: Any) -> "Camera":
        """A `Camera` from itself, its name, or colour-science's `MultiSpectralDistributions`."""
        if isinstance(camera, Camera):
            return camera
        if isinstance(camera, str):
            return cls.named(camera)
        if hasattr(camera, "wavelengths") and hasattr(camera, "values"):
            return cls(camera.wavelengths, camera.values, name=getattr(camera, "name", None))
        raise TypeError(
            f"{type(camera).__name__} is not a camera; use Camera(wavelengths, sensitivities)"
        )

    @property
    def bands(self) -> int:
        return len(self.wavelengths)

    @property
    def channels(self) -> int:
        return int(self.sensitivities.shape[1])

    def observe(self, spectra: Any) -> Array:
        """`spectra @ sensitivities`: (..., bands) to (..., channels). float32 stays float32."""
        spectra = np.asarray(spectra)
        if spectra.shape[-1:] != (self.bands,):
            raise ValueError(
                f"the camera has {self.bands} bands, but the spectra have shape {spectra.shape}; "
                "put bands last, and resample the camera to their wavelengths"
            )
        dtype = np.float32 if spectra.dtype in (np.float16, np.float32) else np.float64
        observed = spectra.reshape(-1, self.bands) @ self.sensitivities.astype(dtype)
        return observed.reshape(*spectra.shape[:-1], self.channels)

    def resample(self, wavelengths: Any) -> "Camera":
        """This camera on another grid: each curve's mean over each new band, in the same units.

        Wavelengths beyond the curves are refused, unless the curves have fallen to zero there.
        """
        curves = resample_curves(self.wavelengths, self.sensitivities, wavelengths)
        return replace(self, wavelengths=wavelengths, sensitivities=curves)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Camera)
            and self.srgb == other.srgb
            and np.array_equal(self.wavelengths, other.wavelengths)
            and np.array_equal(self.sensitivities, other.sensitivities)
        )

    def __hash__(self) -> int:
        return hash(self.wavelengths.tobytes())

    def __repr__(self) -> str:
        span = f"{self.wavelengths[0]:g}-{self.wavelengths[-1]:g} nm"
        name = f"{self.name!r}, " if self.name else ""
        return f"Camera({name}{self.channels} channels, {self.bands} bands, {span})"
