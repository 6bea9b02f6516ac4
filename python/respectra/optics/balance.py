"""A camera together with its light and white balance: the map from reflectance to pixels."""

from dataclasses import replace
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.optics.camera import Camera
from respectra.optics.encodings import SRGB_TO_XYZ, XYZ_TO_SRGB
from respectra.optics.illuminants import illuminant_power

_SRGB = "srgb"
# From XYZ to the sharpened cone responses in which the ICC adapts to a white point.
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def bare_camera(camera: Any) -> Camera:
    """`Camera.of(camera)`, where "srgb" is the CIE 1931 observer in sRGB's primaries.

    The camera of an sRGB model made from that one comes back without its light.
    """
    if isinstance(camera, str) and camera.lower() == _SRGB:
        observer = Camera.named("cie1931")
    elif _is_standard_srgb(camera := Camera.of(camera)):
        observer = Camera.named("cie1931", camera.wavelengths)
    else:
        return camera
    return Camera(observer.wavelengths, observer.sensitivities @ XYZ_TO_SRGB, name=_SRGB, srgb=True)


def lit_camera(camera: Camera, illuminant: Any, white: Any) -> Camera:
    """The camera that observes reflectance under a light, and sees a perfect white as `white`.

    `white` is a number or one for each channel. None keeps the camera's own balance, with white's
    largest channel at 1. Standard sRGB is balanced by the Bradford transform, not by its channels.
    """
    curves = camera.sensitivities * illuminant_power(illuminant, camera.wavelengths)[:, None]
    if white is None:
        return replace(camera, sensitivities=curves / np.abs(curves.sum(axis=0)).max())
    if _is_standard_srgb(camera):
        cones = SRGB_TO_XYZ @ _BRADFORD.T
        curves = _balanced(curves @ cones) * cones.sum(axis=0) @ np.linalg.inv(cones)
    return replace(camera, sensitivities=_balanced(curves) * _checked_white(white, camera.channels))


def _is_standard_srgb(camera: Camera) -> bool:
    return camera.srgb and camera.name == _SRGB


def _balanced(curves: Array) -> Array:
    sums = curves.sum(axis=0)
    if (blind := np.flatnonzero(sums <= 1e-9 * np.abs(sums).max())).size:
        raise ValueError(
            f"channel {blind[0]} sees nothing of a white surface under this light, so it cannot be "
            "balanced; drop that channel, or pass white=None"
        )
    return curves / sums


def _checked_white(white: Any, channels: int) -> Array:
    values = checked_array(white, "white", (channels,) if np.ndim(white) else ())
    if values.min() <= 0:
        raise ValueError(f"white is a white surface's value, so must be positive, not {white}")
    return values
