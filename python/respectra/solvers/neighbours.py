"""Nearest neighbours while fitting."""

from typing import Any

import numpy as np

from respectra._jobs import in_threads
from respectra._types import Array
from respectra.runtime import cpu
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.route import Route

# Fixed, because faiss's float32 answers change with the size of a batch.
_BATCH = 4096


def nearest(points: Array, queries: Array, threads: int | None = None) -> Array:
    """The index of the nearest of (n, dimensions) points to each of (m, dimensions) queries."""
    centre = points.mean(axis=0)
    scale = np.abs(points - centre).max() or 1.0
    # faiss's squared distances are good to 1e-7 of the squared lengths.
    centred = ((points - centre) / scale).astype(np.float32)

    def search(start: int) -> Array:
        batch = (queries[start : start + _BATCH] - centre) / scale
        return np.asarray(single_threaded_faiss().knn(batch.astype(np.float32), centred, 1)[1])

    labels = np.concatenate(in_threads(search, range(0, len(queries), _BATCH), threads))[:, 0]
    if labels.min() < 0:
        raise ValueError("nearest neighbours need finite values; remove NaN and infinity")
    return labels


def nearest_directions(directions: Directions, keys: Array, threads: int | None = None) -> Array:
    """The label of each of (n, dimensions) finite keys, by the search that prediction uses."""
    route = Route.of(directions, np.zeros((len(directions), 1, 1)), follows=True).labeller()
    labels = cpu.run(Program.of(route), np.ones((len(keys), 1), "f4"), None, threads, context=keys)
    return labels[:, 0].astype(np.intp)


def single_threaded_faiss() -> Any:
    """faiss without OpenMP's threads, which hang after fork(). Call it within `in_threads`.

    The setting belongs to the calling thread, so the program's other users of faiss keep theirs.
    """
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss
