"""Nearest neighbours while fitting."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from respectra._types import Array
from respectra.runtime import cpu
from respectra.runtime.directions import Directions
from respectra.runtime.program import Program
from respectra.runtime.stages.route import Route

# Fixed, because faiss's float32 answers change with the size of a batch.
_BATCH = 4096


def nearest(points: Array, queries: Array) -> Array:
    """The index of the nearest of (n, dimensions) points to each of (m, dimensions) queries."""
    import faiss

    centre = points.mean(axis=0)
    scale = np.abs(points - centre).max() or 1.0
    centred = ((points - centre) / scale).astype(np.float32)

    def search(start: int) -> Array:
        # OpenMP hangs after fork(). The setting belongs to this worker thread alone.
        faiss.omp_set_num_threads(1)
        batch = ((queries[start : start + _BATCH] - centre) / scale).astype(np.float32)
        return np.asarray(faiss.knn(batch, centred, 1)[1][:, 0])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        labels = np.concatenate(list(pool.map(search, range(0, len(queries), _BATCH))))
    if labels.min() < 0:
        raise ValueError("nearest neighbours need finite values; remove NaN and infinity")
    return labels


def nearest_directions(directions: Directions, keys: Array) -> Array:
    """The label of each of (n, dimensions) finite keys, by the search that prediction uses."""
    route = Route.of(directions, np.zeros((len(directions), 1, 1)), follows=True).labeller()
    labels = cpu.run(Program.of(route), np.ones((len(keys), 1), np.float32), context=keys)
    return labels[:, 0].astype(np.intp)
