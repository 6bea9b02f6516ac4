"""Arrays that stay on disk until they are indexed."""

import functools
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from respectra._types import Array
from respectra.io import limits
from respectra.io.errors import FileError

#: Anything with `shape`, `dtype` and slicing: an array, an HDF5 or Zarr dataset, a `LazyArray`.
Sliceable: TypeAlias = Any
#: One slice per axis, each with a start, a stop and a positive step.
Window: TypeAlias = tuple[slice, ...]

STRIP_BYTES = 16 * 2**20


class LazyArray(NDArrayOperatorsMixin):
    """A read-only array whose values are read when they are asked for.

    Indexing reads only the window that the index spans, and returns a NumPy array. Anything else
    that an array can do (`np.asarray`, arithmetic, `.mean()`) reads all of it first.
    """

    def __init__(
        self, shape: Iterable[int], dtype: DTypeLike, read: Callable[[Window], Array]
    ) -> None:
        self.shape = tuple(int(length) for length in shape)
        self.dtype = np.dtype(dtype)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self._read = read

    def __repr__(self) -> str:
        return f"LazyArray(shape={self.shape}, dtype={self.dtype})"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Array:
        window, within = _split_index(key, self.shape)
        lengths = [len(range(part.start, part.stop, part.step)) for part in window]
        values = self._read(window) if all(lengths) else np.empty(lengths, self.dtype)
        return np.asarray(values)[within]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self.ndim == 0 or self.nbytes <= limits.EAGER_BYTES:
            return np.array(self[...], dtype=dtype, copy=copy or None)
        whole = np.empty(self.shape, dtype or self.dtype)
        for rows in row_slices(self, limits.EAGER_BYTES // 2):
            whole[rows] = self[rows]
        return whole

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, LazyArray) for out in options.get("out", ())):
            raise ValueError("this array is on disk and read-only; load it with np.array first")
        arrays = [np.asarray(item) if isinstance(item, LazyArray) else item for item in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


def _split_index(key: Any, shape: tuple[int, ...]) -> tuple[Window, tuple[Any, ...]]:
    """The window that an index spans, and the index to apply within that window."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        is_mask = isinstance(part, np.ndarray | list) and np.asarray(part).dtype == bool
        parts.extend(np.nonzero(part) if is_mask else [part])
    missing = len(shape) - sum(part is not None and part is not Ellipsis for part in parts)
    if missing < 0:
        raise IndexError(f"too many indices for an array of shape {shape}")
    if not any(part is Ellipsis for part in parts):
        parts.append(Ellipsis)
    window: list[slice] = []
    within = []
    for part in parts:
        if part is Ellipsis:
            window += [slice(0, length, 1) for length in shape[len(window) :][:missing]]
        elif part is not None:
            span, part = _split_axis(part, shape[len(window)])
            window.append(span)
        within.append(part)
    return tuple(window), tuple(within)


def _split_axis(part: Any, length: int) -> tuple[slice, Any]:
    if isinstance(part, slice):
        picked = range(length)[part]
        if not picked:
            return slice(0, 0, 1), slice(None)
        low, high = sorted((picked[0], picked[-1]))
        return slice(low, high + 1, abs(picked.step)), slice(None, None, np.sign(picked.step))
    index = np.asarray(part)
    if index.size == 0:
        return slice(0, 0, 1), index.astype(np.intp)
    if index.dtype.kind not in "iu" or index.min() < -length or index.max() >= length:
        raise IndexError(f"index {part} does not fit an axis of length {length}")
    index = index.astype(np.intp) % length
    return slice(int(index.min()), int(index.max()) + 1, 1), index - index.min()


def row_slices(array: Sliceable, strip_bytes: int = STRIP_BYTES) -> Iterator[slice]:
    """Slices that cut an array's first axis into strips of about `strip_bytes`."""
    row_bytes = math.prod(array.shape[1:]) * array.dtype.itemsize
    step = max(1, strip_bytes // max(1, row_bytes))
    for start in range(0, array.shape[0], step):
        yield slice(start, min(start + step, array.shape[0]))


def transposed(source: Sliceable, axes: Iterable[int]) -> Sliceable:
    order = tuple(axes)
    if isinstance(source, np.ndarray):
        return source.transpose(order)

    def read(window: Window) -> Array:
        return source[tuple(window[order.index(axis)] for axis in sorted(order))].transpose(order)

    return LazyArray([source.shape[axis] for axis in order], source.dtype, read)


def flipped(source: Sliceable, axis: int) -> Sliceable:
    if isinstance(source, np.ndarray):
        return np.flip(source, axis)

    def read(window: Window) -> Array:
        mirrored = range(source.shape[axis])[::-1][window[axis]][::-1]
        span = slice(mirrored[0], mirrored[-1] + 1, mirrored.step)
        return np.flip(source[(*window[:axis], span, *window[axis + 1 :])], axis)

    return LazyArray(source.shape, source.dtype, read)


def with_new_axis(source: Sliceable, axis: int) -> LazyArray:
    def read(window: Window) -> Array:
        return np.expand_dims(source[window[:axis] + window[axis + 1 :]], axis)

    return LazyArray((*source.shape[:axis], 1, *source.shape[axis:]), source.dtype, read)


def mapped(
    source: Sliceable, function: Callable[[Array], Array], length: int, dtype: DTypeLike
) -> LazyArray:
    """`function` of each pixel's values, which gives `length` new ones along the last axis."""

    def read(window: Window) -> Array:
        # The source may have many more bands than the result, so it is never read all at once.
        rows = range(source.shape[0])[window[0]]
        step = max(1, limits.EAGER_BYTES * source.shape[0] // (2 * source.nbytes))
        parts = []
        for part in (rows[first : first + step] for first in range(0, len(rows), step)):
            span = slice(part.start, part.stop, part.step)
            values = np.asarray(source[(span, *window[1:-1], slice(None))])
            parts.append(function(values)[..., window[-1]])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return LazyArray((*source.shape[:-1], length), dtype, read)


def deferred(shape: Iterable[int], dtype: DTypeLike, load: Callable[[], Array]) -> LazyArray:
    """An array that can only be read whole, which is put off until its first use."""
    loaded = functools.cache(load)
    return LazyArray(shape, dtype, lambda window: loaded()[window])


def unpacked(
    shape: tuple[int, ...], dtype: DTypeLike, pieces: Callable[[], Iterable[Any]]
) -> LazyArray:
    """An array whose bytes can only be decoded in order; a large one goes to a temporary file."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    limits.check_size(size, limits.MAX_UNPACKED_BYTES, "bytes of compressed data")

    def load() -> Array:
        with tempfile.SpooledTemporaryFile(limits.EAGER_BYTES) as file:
            for piece in pieces():
                file.write(piece)
            if file.tell() != size:
                raise FileError(f"it holds {file.tell():,} bytes of data, not {size:,}")
            if size > limits.EAGER_BYTES:
                file.flush()
                return np.memmap(file, dtype, "r", shape=shape)
            whole = np.empty(shape, dtype)
            file.seek(0)
            file.readinto(whole.reshape(-1).view(np.uint8).data)
            return whole

    return deferred(shape, dtype, load)


def settled(array: Sliceable, limit: int | None = None) -> Sliceable:
    """A small array as a writable one in memory, and a large one as it is."""
    if array.nbytes > (limit or limits.EAGER_BYTES):
        return array
    return np.require(np.asarray(array), requirements=["C", "W", "O", "E"])
