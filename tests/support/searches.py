"""A brute-force search that shares no code with the library's."""

import numpy as np
from scipy.spatial.distance import cdist


def units(vectors):
    vectors = np.asarray(vectors, np.float64).reshape(-1, np.shape(vectors)[-1])
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def assert_nearest(labels, representatives, keys, rounding=5e-7):
    """Each label is as near as the nearest, to within float32's rounding of a unit vector."""
    representatives, keys = units(representatives), units(keys)
    distances = cdist(keys, representatives)
    distances[:, ~representatives.any(axis=1)] = 9
    excess = distances[np.arange(len(keys)), labels.ravel()] - distances.min(axis=1)
    assert excess[keys.any(axis=1)].max() <= rounding
