"""Lazy prediction on Dask arrays."""

import copy
import math
from dataclasses import dataclass, field
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap, trim_internal

from respectra._core import thread_count
from respectra._types import Array
from respectra.interop.answers import arrays_of, converted, with_arrays
from respectra.interop.dask_training import total
from respectra.methods.base import Model
from respectra.runtime.requests import spectra_shape

__all__ = ["predict", "total"]


def predict(
    model: Model,
    rgb: Any,
    *,
    out: Any = None,
    channel_axis: int = -1,
    truth: Any = None,
    **options: Any,
) -> Any:
    """`model.predict` as a Dask array. Mistakes are raised now; nothing is computed until asked.

    Chunks are kept, except that channels are joined, and that chunks are split if their spectra
    would pass Dask's `array.chunk-size`.
    """
    if not isinstance(rgb, da.Array):
        raise TypeError(f"expected a Dask array, not a Dask {type(rgb).__name__}; convert it first")
    if out is not None:
        raise ValueError("a lazy result has no out=; use its .to_zarr(path) or .store(array)")
    shape = spectra_shape(rgb.shape, model.channels, model.bands, channel_axis)
    if truth is not None and np.shape(truth) != shape:
        raise ValueError(f"truth must have shape {shape}, not {np.shape(truth)}")
    arrays = [da.moveaxis(da.asarray(a), channel_axis, -1) for a in (rgb, truth) if a is not None]
    # The copy keeps this fit, whatever happens to the model before the result is computed.
    model = copy.copy(model)
    answer = _predict_all(model, dask.delayed(model, traverse=False), arrays, options)
    return converted(
        answer, lambda a: da.moveaxis(a, -1, channel_axis) if a.ndim == rgb.ndim else a
    )


def _predict_all(model: Model, sent: Any, arrays: list[Any], options: dict[str, Any]) -> Any:
    """The answer for pixels and any truth, channels last. `sent` is the model in the graph."""
    pixels = arrays[0]
    if model.per_pixel:
        return _predict_blocks(model, sent, arrays, options, options)
    if math.isnan(pixels.size):
        raise ValueError(f"{type(model).__name__} needs known sizes; call .compute_chunk_sizes()")
    if not pixels.size:
        return converted(model.predict(np.empty(pixels.shape, pixels.dtype), **options), da.asarray)
    image = _Excerpts(pixels.shape[-3:], pixels.dtype)
    stand_ins = model.image_options(image, options.get("encoding"))
    if batch := pixels.shape[:-3]:
        each = [name for name in stand_ins if np.shape(options.get(name, 0))[: len(batch)] == batch]
        answers = [
            _predict_all(
                model, sent, [a[n] for a in arrays], options | {k: options[k][n] for k in each}
            )
            for n in range(batch[0])
        ]
        columns = zip(*map(arrays_of, answers), strict=True)
        return with_arrays(answers[0], [da.stack(column) for column in columns])
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() >= stand_ins.keys():
        return _predict_blocks(model, sent, arrays, given, given)
    parts = [pixels[key] for key in image.keys]
    found = dask.delayed(_with_image_options)(sent, pixels.shape, pixels.dtype, parts, given)
    return _predict_blocks(model, sent, arrays, stand_ins | given, found)


@dataclass
class _Excerpts:
    """An image for `image_options` to slice. It notes the slices, or hands back their `parts`.

    So the whole-image step can be planned now, and run later on just the pixels that it reads.
    """

    shape: tuple[int, ...]
    dtype: Any
    parts: list[Array] | None = None
    keys: list[Any] = field(default_factory=list)

    def __getitem__(self, key: Any) -> Array:
        self.keys.append(key)
        if self.parts is None:
            return np.broadcast_to(np.ones((), self.dtype), self.shape)[key]
        return self.parts[len(self.keys) - 1]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)


def _with_image_options(
    model: Model, shape: tuple[int, ...], dtype: Any, parts: list[Array], options: dict[str, Any]
) -> dict[str, Any]:
    return model.image_options(_Excerpts(shape, dtype, parts), options.get("encoding")) | options


def _predict_blocks(
    model: Model, sent: Any, arrays: list[Any], trial_options: dict[str, Any], options: Any
) -> Any:
    """`options` may be delayed. One pixel with `trial_options` shows what the results will be."""
    ones = [np.ones((1,) * (a.ndim - 1) + a.shape[-1:], a.dtype) for a in arrays]
    trial = _predict_block(model, trial_options, 1, *ones)
    samples = arrays_of(trial)
    pixels = _rechunked(arrays[0], sum(sample.nbytes for sample in samples), model.halo)
    arrays = [pixels, *(a.rechunk((*pixels.chunks[:-1], -1)) for a in arrays[1:])]
    depths = {axis: model.halo for axis in (0, 1) if model.halo and pixels.numblocks[axis] > 1}
    if depths:
        arrays = [overlap(array, depths, "none") for array in arrays]

    def mapped(function: Any, *arguments: Any, like: Array) -> Any:
        chunks = (*arrays[0].chunks[:-1], like.shape[-1:])
        return da.map_blocks(
            function, *arguments, chunks=chunks, meta=like[..., :0], dtype=like.dtype
        )

    arguments = (sent, dask.delayed(options, traverse=False), pixels.npartitions, *arrays)
    results = [mapped(_predict_block, *arguments, like=samples[0])]
    if isinstance(trial, tuple):
        results = [mapped(_part, results[0], n, like=_part(trial, n)) for n in range(len(samples))]
    if depths:
        results = [trim_internal(result, depths, "none") for result in results]
    pairs = zip(results, samples, strict=True)
    return with_arrays(trial, [r if s.ndim == r.ndim else r[..., 0] for r, s in pairs])


def _predict_block(
    model: Model, options: dict[str, Any], blocks: int, pixels: Array, truth: Array | None = None
) -> Any:
    if truth is not None:
        options = options | {"truth": truth}
    if options.get("threads") is None:
        # Dask runs the blocks side by side, if there are enough of them.
        options = options | {"threads": max(thread_count() // blocks, 1)}
    return model.predict(pixels, **options)


def _part(answer: Any, number: int) -> Array:
    """One of a block's arrays, with a last axis even if it has one value for each pixel."""
    arrays = arrays_of(answer)
    return arrays[number] if arrays[number].ndim == arrays[0].ndim else arrays[number][..., None]


def _rechunked(pixels: Any, result_bytes: int, halo: int) -> Any:
    """Whole pixels, in chunks whose results fit Dask's limit and that are no thinner than `halo`.

    Spectra are 10 to 80 times the size of their pixels, so chunks that suit an image can exhaust
    a worker.
    """
    pixels = pixels.rechunk({-1: -1})
    most = max(dask.utils.parse_bytes(dask.config.get("array.chunk-size")) // result_bytes, 1)
    sizes = list(pixels.chunksize[:-1])
    if math.isnan(sum(sizes)):
        return pixels
    wanted = sizes.copy()
    while math.prod(wanted) > most:
        # Rows stay whole for as long as they can, unless that would multiply the halo's share.
        axis = np.argmax(wanted) if halo else np.argmax(np.array(wanted) > 1)
        wanted[axis] = -(-wanted[axis] // 2)
    pixels = pixels.rechunk({a: size for a, size in enumerate(wanted) if size != sizes[a]})
    if not halo:
        return pixels
    return pixels.rechunk(
        {
            axis: ensure_minimum_chunksize(min(halo, sum(chunks)), chunks)
            for axis, chunks in enumerate(pixels.chunks[:-1])
        }
    )
