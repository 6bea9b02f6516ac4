"""Prediction of host arrays on a GPU, a tile at a time, so that their size does not matter.

Each thread has a lane: a stream, and buffers on both sides. While one lane's thread copies between
its pinned buffers and the caller's arrays, the others keep the bus and the GPU busy.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import numpy as np

from respectra._core import thread_count
from respectra._types import Array
from respectra.optics.encodings import resolve_encoding
from respectra.runtime import cpu
from respectra.runtime.cuda.devices import cupy_module, selected
from respectra.runtime.cuda.launches import Launch
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape

_TILE_BYTES = 2**24
# A core copies about a sixth of what the bus carries.
_MOST_LANES = 8


def run(
    program: Program,
    pixels: Any,
    out: Array | None = None,
    threads: int | None = None,
    encoding: str | None = None,
    *,
    device: Any,
    dtype: Any = None,
    srgb: bool = False,
    level: float = 1.0,
    context: Array | None = None,
) -> Array:
    """`cpu.run`, with the arithmetic done on `device`. It returns when `out` is complete."""
    gpu = selected(device)
    pixels = np.asarray(pixels)
    resolved = resolve_encoding(pixels.dtype, encoding, srgb)
    shape = spectra_shape(pixels.shape, program.channels, program.bands)
    arrays = [pixels, out := cpu.prepare_output(pixels, shape, out, dtype)]
    if context is not None:
        values = program.stages[0].previous
        arrays.append(np.asarray(context, np.float32).reshape(*shape[:-1], values))
    pixel_bytes = sum(array.shape[-1] * array.itemsize for array in arrays)
    count = min(math.prod(shape[:-1]), max(_TILE_BYTES // pixel_bytes, 1))
    tiles = list(_tiles(shape[:-1], count)) if count else []
    lanes: SimpleQueue[_Lane] = SimpleQueue()
    with gpu:
        for _ in range(min(thread_count(threads), _MOST_LANES, len(tiles))):
            launch = Launch(program, count, pixels.dtype, resolved, level)
            lanes.put(_Lane(launch, [_Buffer(array, count) for array in arrays]))
        # The pool hands out memory that work queued on this stream may still be using.
        cupy_module().cuda.get_current_stream().synchronize()

    def run_tile(tile: tuple[Any, ...]) -> None:
        lane = lanes.get()
        try:
            lane.run(*(array[tile] for array in arrays))
        finally:
            lanes.put(lane)

    with ThreadPoolExecutor(max(lanes.qsize(), 1)) as pool:
        # If this is interrupted, `map` cancels the tiles that have not begun.
        list(pool.map(run_tile, tiles))
    return out


def _tiles(shape: tuple[int, ...], most: int) -> Iterator[tuple[Any, ...]]:
    """Indices of blocks of at most `most` pixels that cover this leading shape."""
    inner = math.prod(shape[1:])
    if not shape:
        yield ()
    elif inner > most:
        yield from ((i, *tile) for i in range(shape[0]) for tile in _tiles(shape[1:], most))
    else:
        step = most // inner
        yield from ((slice(start, start + step),) for start in range(0, shape[0], step))


class _Buffer:
    """Room for `count` of an array's pixels, in pinned host memory and on the device."""

    def __init__(self, array: Array, count: int) -> None:
        cupy = cupy_module()
        dtype = np.dtype(array.dtype.char if array.itemsize <= 8 else np.float64)
        size = count * array.shape[-1]
        self._host = np.frombuffer(
            cupy.cuda.alloc_pinned_memory(size * dtype.itemsize), dtype, size
        )
        self._device = cupy.empty(size, dtype)

    def send(self, values: Array, stream: Any) -> Any:
        host, device = self._host[: values.size], self._device[: values.size]
        host.reshape(values.shape)[...] = values
        device.set(host, stream)
        return device.reshape(-1, values.shape[-1])

    def room_for(self, out: Array) -> Any:
        """(pixels, bands), in the order in which `out` is quickest to fill."""
        device, bands = self._device[: out.size], out.shape[-1]
        return device.reshape(bands, -1).T if _is_planar(out) else device.reshape(-1, bands)

    def receive(self, out: Array, stream: Any) -> None:
        host = self._device[: out.size].get(stream, out=self._host[: out.size])
        target = np.moveaxis(out, -1, 0) if _is_planar(out) else out
        target[...] = host.reshape(target.shape)


def _is_planar(array: Array) -> bool:
    return array.ndim > 1 and abs(array.strides[-1]) > abs(array.strides[-2])


class _Lane:
    def __init__(self, launch: Launch, buffers: list[_Buffer]) -> None:
        cuda = cupy_module().cuda
        self._launch, self._buffers = launch, buffers
        self._device, self._stream = cuda.Device().id, cuda.Stream(non_blocking=True)

    def run(self, pixels: Array, out: Array, context: Array | None = None) -> None:
        source, target, *others = self._buffers
        stream = self._stream
        with cupy_module().cuda.Device(self._device):
            try:
                sent = None if context is None else others[0].send(context, stream)
                self._launch.run(source.send(pixels, stream), target.room_for(out), sent, stream)
                target.receive(out, stream)
            finally:
                # Nothing may be in flight when the buffers go back to their pools.
                stream.synchronize()
