"""Running a model that looks beyond the pixel, a tile at a time."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from respectra._jobs import in_threads
from respectra._types import Array
from respectra.methods.base import Model
from respectra.optics.encodings import decode
from respectra.runtime import backends, cpu, reference
from respectra.runtime.program import Program
from respectra.runtime.requests import spectra_shape
from respectra.solvers.compute import Compute

Index = tuple[Any, ...]


class SpatialModel(Model):
    """A model whose program starts from values that `_context` works out from the image.

    The two axes before the channels are an image's rows and columns; any others make a batch.
    """

    # The most rows and columns in a tile, without its halo.
    _tile_side = 128
    # Whether `_context` keeps all cores busy itself, so that tiles go one at a time.
    _threads_itself = False

    def reference(self, rgb: Array, **options: Any) -> Array:
        if self.per_pixel:
            return super().reference(rgb)
        pixels = np.asarray(rgb, np.float64)
        spectra = np.empty(spectra_shape(pixels.shape, self.channels, self.bands))
        options = self._completed(pixels, None, options)
        images, cubes = self._as_images(pixels), self._as_images(spectra)
        for index in np.ndindex(images.shape[:-3]):
            context = self._context(np.ascontiguousarray(images[index]), index, None, **options)
            cubes[index] = reference.run(self.program, images[index], context=context)
        return spectra

    def _context(
        self, window: Array, index: Index, compute: Compute | None, **options: Any
    ) -> Array:
        """The program's (rows, columns, values) input, for contiguous pixels of image `index`.

        Without `compute`, it is the float64 reference. Within `halo` of an edge of the window that
        is not the image's, it is not used.
        """
        raise NotImplementedError

    def _completed(self, pixels: Array, encoding: Any, options: dict[str, Any]) -> dict[str, Any]:
        """The options for `_context`: the caller's, and the image's own for the rest."""
        return options

    def _run(self, pixels: Array, **options: Any) -> Any:
        if self.per_pixel:
            return super()._run(pixels, **options)
        shape = (*pixels.shape[:-1], self.bands)
        out = backends.prepare_output(pixels, shape, options.pop("out"), options.pop("dtype", None))
        if not backends.on_device(pixels):
            self._run_tiles(pixels, out, **options)
            return out
        spectra = cpu.prepare_output(pixels := backends.to_host(pixels), shape, None, out.dtype)
        options.setdefault("device", backends.device_of(out))
        self._run_tiles(pixels, spectra, **options)
        out[...] = backends.like(out, spectra)
        return out

    def _run_tiles(
        self,
        pixels: Array,
        out: Array,
        threads: int | None,
        encoding: str | None,
        device: Any = None,
        **options: Any,
    ) -> None:
        options = self._completed(pixels, encoding, options)
        images, cubes = self._as_images(pixels), self._as_images(out)
        tiles = list(_tiles(images.shape[-3:-1], self._tile_side, self.halo))
        jobs = list(product(np.ndindex(images.shape[:-3]), tiles))
        in_turn = self._threads_itself or len(jobs) < 2
        compute = Compute(threads if in_turn else 1, device)

        def run(job: tuple[Index, tuple[Index, Index, Index]]) -> None:
            index, (window, inner, tile) = job
            with np.errstate(over="ignore", invalid="ignore"):
                linear = decode(images[index][window], encoding, self.srgb)
                linear = np.ascontiguousarray(linear, "f4" if linear.itemsize == 4 else "f8")
                context = self._context(linear, index, compute, **options)[inner]
                spectra = cubes[index][tile]
                cpu.run(self.program, linear[inner], spectra, compute.threads, context=context)

        if in_turn:
            for job in jobs:
                run(job)
        else:
            in_threads(run, jobs, threads)

    def _as_images(self, array: Array) -> Array:
        if array.ndim >= 3:
            return array
        if self.halo:
            raise ValueError(
                f"this {type(self).__name__} reads each pixel's neighbours, which a list of pixels "
                "does not have; pass an image of shape (rows, columns, channels)"
            )
        return np.atleast_2d(array)[:, None]


def run_on_host(
    program: Program, pixels: Array, compute: Compute | None, out: Array | None = None
) -> Array:
    """For `_context`: by the CPU's kernels, or without `compute` by the float64 reference."""
    if compute is not None:
        return cpu.run(program, pixels, out, compute.threads)
    spectra = reference.run(program, pixels)
    if out is not None:
        out[...] = spectra
    return spectra


def _tiles(size: tuple[int, ...], side: int, halo: int) -> Iterator[tuple[Index, Index, Index]]:
    """Each tile with its halo, the tile within that window, and the tile within the image."""

    def spans(length: int, step: int) -> list[tuple[slice, slice, slice]]:
        starts = [(start, min(halo, start)) for start in range(0, length, step)]
        return [
            (slice(at - lead, at + step + halo), slice(lead, lead + step), slice(at, at + step))
            for at, lead in starts
        ]

    rows, columns = size
    # Whole rows need no copies, but a deep halo wastes least around a square.
    width = min(columns, side if halo > 2 else 16 * side) or 1
    for down in spans(rows, max(side**2 // width, min(16 * halo, side), 1)):
        for across in spans(columns, width):
            window, inner, tile = zip(down, across, strict=True)
            yield window, inner, tile
