"""The keys at the least angles to each representative: the thesis's Prox, equation 2.40."""

from functools import partial
from typing import Any

import numpy as np

from respectra._jobs import in_threads
from respectra._types import Array
from respectra.runtime.direction_tree import spatial_order
from respectra.runtime.directions import Directions, unit_vectors
from respectra.solvers.neighbours import nearest_directions, single_threaded_faiss

_CELL_KEYS = 256
_MOST_CELLS = 4096
_KEYS_PER_TASK = 2**14
_REPRESENTATIVES_PER_TASK = 32
_ROUNDING = 1e-6


def neighbourhoods(
    representatives: Array, keys: Array, count: int, threads: int | None = None
) -> Array:
    """For (K, dimensions) representatives, the (K, count) indices of the nearest finite keys.

    `count` falls to the number of keys. The search is exact, up to ties within float32's rounding.
    """
    if count >= len(keys):
        return np.tile(np.arange(len(keys), dtype=np.int32), (len(representatives), 1))
    cells = _Cells(keys, threads)
    units = unit_vectors(np.asarray(representatives, np.float64))
    # Representatives that follow one another then read the same cells.
    order = spatial_order(units)
    groups = np.array_split(units[order], 1 + len(order) // _REPRESENTATIVES_PER_TASK)
    members = in_threads(lambda group: cells.search(group, count), groups, threads)
    return np.concatenate(members)[np.argsort(order)]


class _Cells:
    """A faiss inverted file of unit keys, each listed under the nearest of some pivots.

    It is probed in every cell that the triangle inequality cannot rule out, so misses nothing. Its
    scan sums squared differences, so keeps the precision that faiss's flat search loses.
    """

    def __init__(self, keys: Array, threads: int | None) -> None:
        blocks = [slice(at, at + _KEYS_PER_TASK) for at in range(0, len(keys), _KEYS_PER_TASK)]
        keys = np.concatenate(
            in_threads(lambda block: unit_vectors(keys[block]), blocks, threads), dtype=np.float32
        )
        pivots = keys[:: max(_CELL_KEYS, len(keys) // _MOST_CELLS)]
        labels = nearest_directions(Directions(pivots), keys, threads).astype(np.int64)
        reaches = in_threads(
            lambda block: _lengths(keys[block] - pivots.take(labels[block], 0)), blocks, threads
        )
        self.pivots = pivots.astype(np.float64)
        self.radii = np.zeros(len(pivots), np.float32)
        np.maximum.at(self.radii, labels, np.concatenate(reaches))
        self.index = in_threads(partial(_inverted_file, keys, labels), [len(pivots)], 1)[0]

    def search(self, group: Array, count: int) -> Array:
        """Look as far as the pivots, a sample of the keys, suggest; and further if too few show."""
        distances = self._distances(group)
        least = self._least_distances(distances)
        expected = count * len(self.pivots) / self.index.ntotal
        members = np.empty((len(group), count), np.int32)
        for number, unit in enumerate(group):
            rank, found = int(expected + 1.3 * expected**0.5), np.empty(0)
            while len(found) < count:
                reach = (
                    np.partition(distances[number], rank)[rank] if rank < len(self.pivots) else 3
                )
                cells = np.flatnonzero(least[number] <= reach + 2 * _ROUNDING)
                squares, found = self._within(unit, reach + _ROUNDING, cells)
                rank += 1 + rank // 2
            members[number] = found[squares.argpartition(count - 1)[:count]]
        return np.sort(members, axis=1)

    def _distances(self, units: Array) -> Array:
        squares = _lengths(units)[:, None] ** 2 + _lengths(self.pivots) ** 2
        return np.asarray(np.sqrt(np.maximum(squares - 2 * units @ self.pivots.T, 0)))

    def _least_distances(self, distances: Array) -> Array:
        """How near each cell can come: it is in a ball, and behind its bisector with any other."""
        home = distances.argmin(axis=1)
        apart = self._distances(self.pivots[home])
        # Rounding may have put a key just beyond the bisector.
        gaps = distances**2 - distances.min(axis=1, keepdims=True) ** 2 - 2 * _ROUNDING * self.radii
        return np.asarray(np.maximum(distances - self.radii, gaps / (2 * apart + _ROUNDING)))

    def _within(self, unit: Array, reach: float, cells: Array) -> tuple[Array, Array]:
        """The squared distances and indices of the keys of `cells` that are nearer than `reach`."""
        faiss = single_threaded_faiss()
        query, unused = unit.astype(np.float32), np.zeros(len(cells), np.float32)
        result = faiss.RangeSearchResult(1)
        # The Python wrapper cannot take a number of cells for this call alone.
        self.index.range_search_preassigned_c(
            *(1, faiss.swig_ptr(query), float(reach) ** 2),
            *(faiss.swig_ptr(cells), faiss.swig_ptr(unused), result, False),
            faiss.SearchParametersIVF(nprobe=len(cells)),
        )
        count = int(faiss.rev_swig_ptr(result.lims, 2)[1])
        squares, found = (faiss.rev_swig_ptr(at, count) for at in (result.distances, result.labels))
        return squares.copy(), found.astype(np.int32)


def _inverted_file(keys: Array, labels: Array, cells: int) -> Any:
    faiss = single_threaded_faiss()
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(keys.shape[1]), keys.shape[1], cells)
    index.is_trained = True
    index.add_core(len(keys), faiss.swig_ptr(keys), None, faiss.swig_ptr(labels))
    return index


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("nd,nd->n", vectors, vectors)))
