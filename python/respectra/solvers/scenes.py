"""Training input as people bring it, matched up and decoded. Nothing is read until it is needed."""

import math
import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._types import Array, Quantity
from respectra.optics.camera import MOST_CHANNELS, Camera
from respectra.optics.encodings import decode
from respectra.optics.resampling import checked_wavelengths
from respectra.runtime.adapters import adapter_for
from respectra.runtime.backends import to_host

# A stack of images smaller than this is read many images at a time.
_LEAST_IMAGE_PIXELS = 1024
_LEAST_RELEASED_BYTES = 2**22


@dataclass(frozen=True)
class Scene:
    """One image, or one table of pixels. Its arrays need only `shape` and slicing.

    `rgb` is (..., channels), or None to observe `spectra` (..., bands) through the camera. Every
    mask and `weights` have the leading shape.
    """

    rgb: Any
    spectra: Any
    masks: tuple[Any, ...] = ()
    weights: Any = None
    wavelengths: Array | None = None
    quantity: Quantity | None = None
    encoding: str | None = None
    camera: Camera | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.spectra.shape[:-1])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def row_size(self) -> int:
        """The pixels in one step along the first axis."""
        return max(math.prod(self.shape[1:]), 1)

    @property
    def channels(self) -> int:
        return int(self.camera.channels if self.rgb is None and self.camera else self.rgb.shape[-1])

    @property
    def bands(self) -> int:
        return int(self.spectra.shape[-1])

    def read(self, pixels: slice | Array) -> tuple[Array, Array, Array | None, Array | None]:
        """Linear colours, spectra, mask and weights at a slice or rising array of flat indices."""
        spectra = _floats(self._take(self.spectra, pixels), "spectra")
        if self.rgb is None and self.camera is not None:
            with np.errstate(invalid="ignore", over="ignore"):
                rgb = self.camera.observe(spectra)
        else:
            srgb = self.camera is not None and self.camera.srgb
            rgb = _floats(decode(self._take(self.rgb, pixels), self.encoding, srgb), "rgb")
        masks = [self._take(mask, pixels) != 0 for mask in self.masks]
        weights = None
        if self.weights is not None:
            weights = _floats(self._take(self.weights, pixels), "sample_weight").astype(float)
            if not (np.isfinite(weights) & (weights >= 0)).all():
                raise ValueError(
                    "sample_weight must be finite and not negative; 0 leaves a pixel out"
                )
        return rgb, spectra, np.logical_and.reduce(masks) if masks else None, weights

    def release(self) -> None:
        """Give back the pages of large memory maps, which would count as this process's memory."""
        for values in (self.rgb, self.spectra):
            # A copy-on-write map would lose its changes.
            shared = isinstance(values, np.memmap) and values.mode in ("r", "r+", "w+")
            while shared and isinstance(values, np.ndarray):
                values = values.base
            if shared and isinstance(values, mmap.mmap) and len(values) >= _LEAST_RELEASED_BYTES:
                values.madvise(mmap.MADV_DONTNEED)

    def _take(self, values: Any, pixels: slice | Array) -> Array:
        start, stop = (
            (pixels.start, pixels.stop)
            if isinstance(pixels, slice)
            else (pixels[0], pixels[-1] + 1)
        )
        top = int(start) // self.row_size
        rows = values[top : -(-int(stop) // self.row_size)]
        if isinstance(rows, np.ma.MaskedArray):
            # A zero in every value of a pixel leaves it out, as one NaN does.
            rows = rows.filled(
                np.nan if rows.dtype.kind == "f" and rows.ndim > len(self.shape) else 0
            )
        rows, before = to_host(rows), top * self.row_size
        if isinstance(pixels, slice):
            return rows.reshape(-1, *rows.shape[len(self.shape) :])[start - before : stop - before]
        if rows.flags.c_contiguous:
            return rows.reshape(-1, *rows.shape[len(self.shape) :]).take(pixels - before, axis=0)
        return rows[np.unravel_index(pixels - before, rows.shape[: len(self.shape)])]


class Scenes(Sequence[Scene]):
    """The scenes in the arguments of `fit`. A lazy sequence's items are fetched one at a time."""

    def __init__(
        self,
        rgb: Any,
        spectra: Any,
        mask: Any = None,
        weights: Any = None,
        encoding: str | None = None,
        camera: Camera | None = None,
    ) -> None:
        if spectra is None or (rgb is None and camera is None):
            raise ValueError("fitting needs spectra, and either their colours or a camera")
        self._encoding, self._camera = encoding, camera
        spectra = _array_or_sequence(spectra, "spectra")
        rgb = None if rgb is None else _array_or_sequence(rgb, "rgb")
        self._many = any(_holds_scenes(values) for values in (rgb, spectra))
        if not self._many:
            self._items = [[rgb], [spectra], [mask], [weights]]
            return
        given = {"rgb": rgb, "spectra": spectra, "mask": mask, "sample_weight": weights}
        count = spectra.shape[0] if hasattr(spectra, "shape") else len(spectra)
        self._items = [_one_per_scene(values, name, count) for name, values in given.items()]

    def __len__(self) -> int:
        spectra = self._items[1]
        return int(spectra.shape[0]) if hasattr(spectra, "shape") else len(spectra)

    def __getitem__(self, number: Any) -> Any:
        rgb, spectra, mask, weights = (items[number] for items in self._items)
        try:
            return self._scene(rgb, spectra, mask, weights)
        except ValueError as error:
            if not self._many:
                raise
            raise ValueError(f"image {number}: {error}") from None

    def _scene(self, rgb: Any, cube: Any, mask: Any, weights: Any) -> Scene:
        rgb, cube, mask, weights = map(_adapted, (rgb, cube, mask, weights))
        described = hasattr(cube, "data") and hasattr(cube, "wavelengths")
        spectra = _sliceable(cube.data if described else cube, "spectra")
        rgb = None if rgb is None else _sliceable(rgb, "rgb")
        _check_pair(rgb, spectra)
        shape = tuple(spectra.shape[:-1])
        masks = [mask, getattr(cube, "mask", None) if described else None]
        wavelengths = cube.wavelengths if described else None
        return Scene(
            rgb,
            spectra,
            tuple(_per_pixel(mask, "mask", shape) for mask in masks if mask is not None),
            None if weights is None else _per_pixel(weights, "sample_weight", shape),
            None if wavelengths is None else checked_wavelengths(wavelengths, spectra.shape[-1]),
            getattr(cube, "quantity", None) if described else None,
            self._encoding,
            self._camera,
        )


def _adapted(values: Any) -> Any:
    """Another library's array, as its adapter would have it read."""
    convert = getattr(adapter_for(values), "training_array", None)
    return values if convert is None else convert(values)


def _array_or_sequence(values: Any, name: str) -> Any:
    if hasattr(values, "shape") and getattr(values, "dtype", None) != np.dtype(object):
        return values
    if isinstance(values, str | os.PathLike) or not (
        hasattr(values, "__iter__") or hasattr(values, "__getitem__")
    ):
        raise _not_an_array(values, name)
    if isinstance(values, np.ndarray) or not (
        hasattr(values, "__len__") and hasattr(values, "__getitem__")
    ):
        values = list(values)
    if not len(values):
        raise ValueError(f"{name} is empty; pass at least one image")
    # Only a list can be a table of pixels written out, and looking into it reads nothing.
    if isinstance(values, list | tuple) and len(getattr(values[0], "shape", ())) < 2:
        return _sliceable(values, name)
    return values


def _holds_scenes(values: Any) -> bool:
    if not hasattr(values, "shape"):
        return values is not None
    return len(values.shape) > 3 and math.prod(values.shape[1:-1]) >= _LEAST_IMAGE_PIXELS


def _one_per_scene(values: Any, name: str, count: int) -> Any:
    if values is None or np.isscalar(values):
        return [values] * count
    if not hasattr(values, "shape") and not hasattr(values, "__len__"):
        values = list(values)
    length = values.shape[0] if hasattr(values, "shape") else len(values)
    if length != count:
        raise ValueError(
            f"there are {count} spectral images, but {name} has {length} items; "
            "pass one for each image"
        )
    return values


def _sliceable(values: Any, name: str) -> Any:
    if hasattr(values, "shape"):
        return values
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} is ragged; pass an array, or a list of arrays") from None
    if array.dtype.kind not in "biuf":
        raise _not_an_array(array.flat[0], name)
    return array


def _not_an_array(value: Any, name: str) -> TypeError:
    return TypeError(
        f"{name} must be an array or a sequence of arrays, not {type(value).__name__}; "
        "open files with read_image and read_cube"
    )


def _check_pair(rgb: Any, spectra: Any) -> None:
    if len(spectra.shape) < 2 or not spectra.shape[-1]:
        raise ValueError(
            f"spectra must be (..., bands) with many pixels, not {tuple(spectra.shape)}"
        )
    if rgb is None:
        return
    if tuple(rgb.shape[:-1]) != tuple(spectra.shape[:-1]):
        raise ValueError(
            f"rgb has shape {tuple(rgb.shape)} and spectra {tuple(spectra.shape)}; they must "
            "match on every axis but the last, which holds channels and bands"
        )
    if not 1 <= rgb.shape[-1] <= MOST_CHANNELS:
        raise ValueError(
            f"rgb must have 1 to {MOST_CHANNELS} channels on its last axis, not {rgb.shape[-1]}; "
            "the order is fit(rgb, spectra)"
        )


def _per_pixel(values: Any, name: str, shape: tuple[int, ...]) -> Any:
    values = _sliceable(values, name)
    if not values.shape:
        return np.broadcast_to(values, shape)
    if tuple(values.shape) != shape:
        raise ValueError(f"{name} must have one value a pixel, {shape}, not {tuple(values.shape)}")
    return values


def _floats(values: Array, name: str) -> Array:
    """Native float32 or float64, whichever holds the values."""
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
    single = np.can_cast(values.dtype, np.float32)
    return values.astype(np.float32 if single else np.float64, copy=False)
