"""Converts pixels from the colour space that their file names to linear sRGB."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from respectra._types import Array
from respectra.io.errors import FileError
from respectra.optics.encodings import srgb_to_linear

#: Stored values to linear sRGB: (rows, columns, channels) to (rows, columns, 3) float32.
Conversion: TypeAlias = Callable[[Array], Array]
Curve: TypeAlias = float | Literal["srgb", "bt709"]


@dataclass(frozen=True)
class Primaries:
    """A colour space given by the x and y of its white, red, green and blue, and a curve."""

    corners: tuple[float, ...]
    #: An exponent, or a named curve. None is one that does not give relative light.
    curve: Curve | None


#: An ICC profile, a space given by numbers, or None where the file names no space.
Profile: TypeAlias = bytes | Primaries | None

_D65 = (0.3127, 0.3290)
SRGB_CORNERS = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
ADOBE_RGB = Primaries((*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)
# The code points of ITU-T H.273, in which 2 is "unspecified".
_CORNERS = {
    1: SRGB_CORNERS,
    2: SRGB_CORNERS,
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((1, 6, 14, 15), "bt709"),
    **dict.fromkeys((2, 13), "srgb"),
    4: 2.2,
    5: 2.8,
    8: 1.0,
}
_RELATIVE_COLORIMETRIC = 1
# The sRGB profiles in circulation differ from the formula by up to 1e-3. Gamma 2.2 differs by 8e-3.
_SAME_AS_SRGB = 1.5e-3
_SAME_AS_MATRIX = 1e-4


def from_code_points(primaries: int, transfer: int) -> Primaries:
    curve = _CURVES.get(transfer) if primaries in _CORNERS else None
    return Primaries(_CORNERS.get(primaries, SRGB_CORNERS), curve)


def conversion(profile: Profile, channels: int, scale: float, is_float: bool) -> Conversion | None:
    """How to convert 1 (grey), 3 or 4 (CMYK) channels that reach `scale`; None if they are sRGB."""
    exact = _exact_conversion(profile, channels)
    if exact is None:
        return None

    def slow(pixels: Array) -> Array:
        return exact(np.divide(pixels, scale, dtype=np.float32))

    if channels == 4:
        return slow
    probes = np.random.default_rng(0).integers(0, 256, (1, 512, channels)) * scale / 255
    probes = probes if is_float else np.rint(probes).astype(np.intp)
    expected = slow(probes)
    if np.abs(expected - srgb_to_linear(probes / scale)).max() < _SAME_AS_SRGB:
        return None
    if is_float:
        return slow
    fast = _curves_and_matrix(slow, channels, int(scale))
    return fast if np.abs(fast(probes) - expected).max() < _SAME_AS_MATRIX else slow


def _curves_and_matrix(slow: Conversion, channels: int, top: int) -> Conversion:
    """A table a channel and a matrix: what nearly all profiles are, and far faster than lcms."""
    ramps = slow(np.eye(channels)[:, None, :] * np.arange(top + 1)[:, None])
    matrix = ramps[:, -1]
    lengths = np.maximum(np.sum(matrix**2, axis=1, keepdims=True), 1e-12)
    curves = np.einsum("clk,ck->cl", ramps, matrix / lengths)
    shared = np.abs(curves - curves[0]).max() < 1e-6

    def fast(pixels: Array) -> Array:
        if shared:
            linear = curves[0].take(pixels, mode="clip")
        else:
            planes = [curve.take(pixels[..., c], mode="clip") for c, curve in enumerate(curves)]
            linear = np.stack(planes, axis=-1)
        return linear @ matrix

    return fast


def _exact_conversion(profile: Profile, channels: int) -> Conversion | None:
    """A conversion of values between 0 and 1."""
    if isinstance(profile, Primaries):
        return _from_primaries(profile)
    space = profile[16:20] if profile else None
    if channels == 4 and space != b"CMYK":
        return lambda inks: srgb_to_linear((1 - inks[..., :3]) * (1 - inks[..., 3:]))
    # Converting a picture often leaves its old profile behind, which viewers then ignore.
    if not profile or (channels, space) in ((3, b"GRAY"), (3, b"CMYK"), (1, b"CMYK")):
        return None
    return _from_icc(profile)


def _from_icc(profile: bytes) -> Conversion:
    import imagecodecs

    def to_xyz(values: Array, source: bytes) -> Array:
        space = source[16:20].decode("latin-1").strip().lower()
        if space == "rgb":
            values = np.broadcast_to(values, (*values.shape[:2], 3))
        elif space == "gray":
            values = values[..., 0]
        try:
            return imagecodecs.cms_transform(
                # lcms counts floating-point ink in percent.
                np.ascontiguousarray(values * 100 if space == "cmyk" else values, np.float32),
                source,
                imagecodecs.cms_profile("xyz"),
                colorspace=space,
                outcolorspace="xyz",
                planar=False,
                outdtype=np.float32,
                intent=_RELATIVE_COLORIMETRIC,
            )
        except (imagecodecs.CmsError, ValueError, KeyError) as error:
            raise FileError(
                "its ICC profile is damaged; to ignore it, give encoding='srgb' (--encoding srgb)"
            ) from error

    srgb = to_xyz(np.eye(3)[None], imagecodecs.cms_profile("srgb"))[0]
    from_xyz = np.linalg.inv(srgb).astype(np.float32)
    return lambda values: to_xyz(values, profile) @ from_xyz


def _from_primaries(space: Primaries) -> Conversion:
    import imagecodecs

    curve = space.curve
    if curve is None:
        raise FileError("it is an HDR picture or in a video colour space; export it as sRGB or P3")
    white, *primaries = ((x, y, 1.0) for x, y in np.reshape(space.corners, (4, 2)))
    linear = imagecodecs.cms_profile("rgb", whitepoint=white, primaries=sum(primaries, ()), gamma=1)
    matrix = _from_icc(linear)(np.eye(3)[None])[0]

    def convert(values: Array) -> Array:
        if curve == "srgb":
            light = srgb_to_linear(values)
        elif curve == "bt709":
            light = np.where(values < 0.081, values / 4.5, ((values + 0.099) / 1.099) ** (1 / 0.45))
        else:
            light = values**curve
        return np.broadcast_to(light, (*values.shape[:2], 3)).astype(np.float32) @ matrix

    return convert
