"""Reads photos as the linear values that a model expects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from respectra._types import Array, Encoding, PathLike
from respectra.io import lazy, limits, profiles, raw
from respectra.io.containers import Container, open_container
from respectra.io.decoders import Decoded, decode
from respectra.io.errors import FileError, reading
from respectra.io.formats.band_images import visible
from respectra.io.stored import full_scale
from respectra.optics import encodings
from respectra.optics.camera import MOST_CHANNELS

Space: TypeAlias = Literal["srgb", "camera"]

#: The files that count as photos in a folder.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    *(".heic", ".heif", ".hif", ".npy", *raw.SUFFIXES),
)


class LinearImage(np.ndarray[Any, np.dtype[np.float32]]):
    """An array that remembers its colour space, so that the wrong model can refuse it.

    Slices and copies keep `space`. The results of arithmetic are plain arrays.
    """

    space: Space | None = None

    def __array_finalize__(self, source: Any) -> None:
        self.space = getattr(source, "space", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = array.view(np.ndarray)
        return plain[()] if return_scalar else plain


@dataclass(frozen=True)
class Photo:
    """A decoded photo in its most compact form, ready for `predict(values, encoding=encoding)`."""

    #: (rows, columns, channels) uint8, uint16 or floats. May convert itself as it is sliced.
    values: lazy.Sliceable
    encoding: Encoding
    space: Space | None

    def linear(self) -> LinearImage:
        image = np.empty(self.values.shape, np.float32)
        for rows in lazy.row_slices(image, 2**20):
            image[rows] = encodings.decode(self.values[rows], self.encoding)
        tagged = image.view(LinearImage)
        tagged.space = self.space
        return tagged


def read_image(
    path: PathLike,
    *,
    encoding: Encoding | None = None,
    model: Any = None,
    space: Space | None = None,
) -> Array:
    """Read a photo as upright linear light: (rows, columns, channels) float32, white at 1.

    Reads JPEG, PNG, TIFF, BMP, WebP and NumPy, and with their extras RAW and HEIC. The result is
    linear sRGB, converted from the file's own colour profile if it has one; colours outside sRGB
    have a negative channel. Grey gives three equal channels, and alpha is dropped.

    Args:
        path: The file.
        encoding: Takes the stored values as they are, "linear" or "srgb"-encoded, whatever the
            file's profile says. By default integers are sRGB-encoded and floats are linear.
        model: The model that will be given the image. The photo is then converted to the space
            of that model's camera, or refused if it cannot be.
        space: "camera" keeps a RAW photo in its sensor's own space, without white balance.

    Raises:
        FileError: A `ValueError`, if the file is damaged, too large or wrong for the model.
    """
    return open_photo(path, encoding=encoding, model=model, space=space).linear()


def open_photo(
    path: PathLike,
    *,
    encoding: Encoding | None = None,
    model: Any = None,
    space: Space | None = None,
) -> Photo:
    """Like `read_image`, but leaves the conversion to floats to whoever takes the values."""
    path = Path(path)
    if encoding not in (None, "srgb", "linear") or space not in (None, "srgb", "camera"):
        raise ValueError("encoding must be 'srgb' or 'linear', and space 'srgb' or 'camera'")
    if space is None:
        space = "srgb" if model is None or model.srgb else "camera"
    channels = None if model is None else model.channels
    with reading(path, "an image"):
        if raw.is_raw(path):
            if encoding == "srgb":
                raise FileError("a RAW photo is linear; leave out the encoding")
            balance = space == "srgb" or _expects_balance(model)
            photo = Photo(raw.develop(path, space == "srgb", balance), "linear", space)
        else:
            container = open_container(path)
            decoded = decode(path) if container is None else _from_arrays(container)
            photo = _interpret(decoded, encoding, channels)
        if photo.space == "srgb" and space == "camera":
            raise FileError(
                "it looks like an sRGB photo, and the model is not an sRGB one; if these are the "
                "model's own camera values, say how they are stored with encoding= (--encoding "
                "linear or srgb), or else give the RAW file or use the default model"
            )
        _check_channels(photo.values.shape[2], channels)
    return photo


def find_photos(path: Path) -> list[Path]:
    """The photos directly inside a folder, sorted by name. Any other path gives just itself."""
    if not path.is_dir():
        return [path]
    photos = [file for file in visible(path) if file.suffix.lower() in SUFFIXES and file.is_file()]
    if not photos:
        raise FileError(f"{path}: the folder holds no photos (those in subfolders are not read)")
    return photos


def _expects_balance(model: Any) -> bool:
    """Whether a perfect white reflector has equal channels for a model, as no raw sensor does."""
    if model is None or model.camera is None or model.quantity != "reflectance":
        return False
    white = model.camera.sensitivities.sum(axis=0)
    return bool(np.allclose(white, white[0], rtol=1e-3))


def _check_channels(found: int, wanted: int | None) -> None:
    if wanted not in (None, found):
        raise FileError(f"it has {found} channels and the model takes {wanted}")


def _from_arrays(container: Container) -> Decoded:
    numeric = container.numeric()
    images = [key for key, array in numeric.items() if len(array.shape) == 3]
    key = container.find("rgb", "image", "array") or (images[0] if len(images) == 1 else None)
    if key is None or key not in numeric:
        raise FileError(f"it needs one array of numbers, or one called rgb: {container.contents()}")
    pixels, most = numeric[key], MOST_CHANNELS
    if len(pixels.shape) == 2 and pixels.shape[1] != 3:
        pixels = lazy.with_new_axis(pixels, 2)
    elif len(pixels.shape) == 3 and pixels.shape[0] in (1, 3) and min(pixels.shape[1:]) > most:
        pixels = lazy.transposed(pixels, (1, 2, 0))
    if len(pixels.shape) != 3 or not 0 < pixels.shape[2] <= most:
        raise FileError(f"its shape is {pixels.shape}, not (rows, columns, 1 to {most} channels)")
    rows, columns, channels = pixels.shape
    limits.check_photo(rows, columns, channels * pixels.dtype.itemsize)
    return Decoded(np.asarray(pixels))


def _interpret(decoded: Decoded, encoding: Encoding | None, wanted: int | None) -> Photo:
    pixels: lazy.Sliceable = decoded.pixels
    channels, is_float = pixels.shape[2], pixels.dtype.kind == "f"
    if not is_float and pixels.dtype.name not in ("uint8", "uint16"):
        raise FileError(f"its values are {pixels.dtype.name}; save them as uint8, uint16 or floats")
    scale = decoded.scale or full_scale(pixels.dtype)
    is_colour = channels in (1, 3) or decoded.is_cmyk
    if not is_colour:
        _check_channels(channels, wanted)
        if encoding is None and not is_float:
            raise FileError(
                f"it has {channels} channels, so it is not an sRGB photo; "
                "say how they are stored, with encoding= (--encoding linear or srgb)"
            )
    space: Space | None = None
    if decoded.is_cmyk or (is_colour and encoding is None and (decoded.profile or not is_float)):
        space = None if encoding else "srgb"
        if convert := profiles.conversion(decoded.profile, channels, scale, is_float):
            return Photo(lazy.mapped(pixels, convert, 3, np.float32), "linear", space)
        encoding = "srgb"
    if channels == 1 and wanted in (None, 3):
        pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    if scale != full_scale(pixels.dtype) or not pixels.dtype.isnative:
        pixels = lazy.mapped(pixels, decoded.scaled, pixels.shape[2], np.float32)
    return Photo(pixels, encoding or "linear", space)
