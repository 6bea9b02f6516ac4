"""Passes over training data in Dask arrays: each strip where it is, then a tree of sums."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from typing import Any

import dask
import dask.array as da
import numpy as np

from respectra._types import Array
from respectra.solvers.scenes import Scene
from respectra.solvers.strips import Strip

_FAN_IN = 8


def total(
    function: Callable[[Scene, Strip], Any], scenes: Sequence[Scene], strips: Sequence[Strip]
) -> Any:
    """The sum of `function(scene, strip)`, by Dask's current scheduler. Only sums come back.

    The tree is fixed, so the result does not depend on the workers. Nothing is scattered to them,
    so whatever one takes with it can be computed again.
    """
    sent = dask.delayed(function, traverse=False)
    terms = []
    for number, group in groupby(strips, lambda strip: strip.scene):
        terms += _terms(sent, scenes[number], list(group))
    while len(terms) > 1:
        terms = [dask.delayed(_add)(*terms[n : n + _FAN_IN]) for n in range(0, len(terms), _FAN_IN)]
    return terms[0].compute()


def _terms(function: Any, scene: Scene, strips: list[Strip]) -> list[Any]:
    spans = [(s.start // scene.row_size, -(-s.stop // scene.row_size)) for s in strips]
    cuts = np.unique([0, *np.ravel(spans), scene.shape[0]])
    arrays = [scene.rgb, scene.spectra, scene.weights, *scene.masks]
    blocks = [None if array is None else _row_blocks(array, cuts) for array in arrays]
    bare = replace(scene, rgb=None, spectra=None, weights=None, masks=())
    terms = []
    for strip, span in zip(strips, spans, strict=True):
        own = slice(*np.searchsorted(cuts, span))
        parts = [None if rows is None else rows[own] for rows in blocks]
        task = _Task(bare, strip, scene.shape[0], span[0])
        terms.append(dask.delayed(task, name=None, traverse=False)(function, parts))
    return terms


def _row_blocks(array: Any, cuts: Array) -> list[Any]:
    """The rows between each cut and the next, delayed. A chunk is read once, however it is cut."""
    chunks = (tuple(np.diff(cuts).tolist()), *array.shape[1:])
    if not isinstance(array, da.Array):
        array = da.from_array(array, chunks, name=False)
    return list(array.rechunk(chunks, method="tasks").to_delayed(optimize_graph=False).ravel())


@dataclass(frozen=True)
class _Rows:
    """Stands for an array of `height` rows, of which only `values`, from `top` on, are at hand."""

    values: Array
    top: int
    height: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, *self.values.shape[1:])

    def __getitem__(self, rows: slice) -> Array:
        return self.values[rows.start - self.top : rows.stop - self.top]


@dataclass(frozen=True)
class _Task:
    """A strip, and its scene without the arrays."""

    scene: Scene
    strip: Strip
    height: int
    top: int

    def __call__(self, function: Callable[[Scene, Strip], Any], parts: list[Any]) -> Any:
        rgb, spectra, weights, *masks = (
            None if blocks is None else _Rows(_joined(blocks), self.top, self.height)
            for blocks in parts
        )
        scene = replace(self.scene, rgb=rgb, spectra=spectra, weights=weights, masks=tuple(masks))
        return function(scene, self.strip)


def _joined(blocks: list[Array]) -> Array:
    if len(blocks) == 1:
        return blocks[0]
    masked = any(isinstance(block, np.ma.MaskedArray) for block in blocks)
    return (np.ma if masked else np).concatenate(blocks)


def _add(*terms: Any) -> Any:
    return reduce(operator.add, terms)
