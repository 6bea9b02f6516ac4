"""Tables for the searches in any dimension, which math/box_tree.hpp describes and reads."""

from typing import Any

import numpy as np

from respectra._types import Array

BLOCK = 16
SKETCH = 8
_AXES = SKETCH - 1
_AXES_SAMPLE = 1024
# Further from every sketch than any two unit vectors are from each other.
_NOWHERE = 4.0
_WHITENING_ROUNDS = 5


def tree_tables(units: Array, labels: Array) -> dict[str, Any]:
    """For (count, dimensions) unit vectors and the (count,) labels that a search gives for them."""
    units = _widened(units)
    axes = _principal_axes(units)
    along = units @ axes
    sketches = np.column_stack([along, np.linalg.norm(units - along @ axes.T, axis=1)])
    return _box_tree(units, labels, sketches, _NOWHERE) | {"axes": axes.astype(np.float32)}


def correlation_tables(units: Array, labels: Array) -> dict[str, Any]:
    """The same for math/correlation_tree.hpp."""
    units = _widened(units)
    # Outlying atoms win most searches. Weighting them moves towards the enclosing ellipsoid.
    weights = np.ones(len(units))
    for _ in range(_WHITENING_ROUNDS):
        variances, axes = np.linalg.eigh((units.T * weights) @ units / weights.sum())
        spreads = np.sqrt(np.maximum(variances, 1e-12))
        whitened = units @ (axes / spreads)
        weights *= np.einsum("nd,nd->n", whitened, whitened) + 1e-12
    tables = _box_tree(units, labels, whitened, 0)
    low, high = np.moveaxis(tables["boxes"], 2, 0)
    boxes = np.stack([high + low, high - low], axis=2) / 2
    return tables | {"boxes": boxes, "transform": (axes * spreads).astype(np.float32)}


def spatial_order(points: Array) -> Array:
    """The order of a k-d tree's leaves, in which each run of 16 or of 256 points lies together."""
    order = np.arange(len(points))
    runs = [(0, len(points))]
    while runs:
        start, stop = runs.pop()
        if stop - start > BLOCK:
            run = points[order[start:stop]]
            centred = run - run.mean(axis=0)
            widest = np.einsum("nd,nd->d", centred, centred).argmax()
            order[start:stop] = order[start:stop][run[:, widest].argsort(kind="stable")]
            grain = BLOCK**2 if stop - start > BLOCK**2 else BLOCK
            middle = start + -(-(stop - start) // (2 * grain)) * grain
            runs += [(start, middle), (middle, stop)]
    return order


def _principal_axes(units: Array) -> Array:
    """(dimensions, 7). Any orthonormal axes would give the same answers, only more slowly."""
    sample = units[:: 1 + len(units) // _AXES_SAMPLE]
    axes = np.linalg.svd(sample, full_matrices=False)[2][:_AXES].T
    return np.pad(axes, ((0, 0), (0, _AXES - axes.shape[1])))


def _widened(units: Array) -> Array:
    return np.pad(units, ((0, 0), (0, -units.shape[1] % 4)))


def _box_tree(units: Array, labels: Array, coordinates: Array, filler: float) -> dict[str, Any]:
    """Boxes are lows and highs of `coordinates`. Those that only fill a block are at `filler`."""
    coordinates = coordinates.astype(np.float32)
    order = spatial_order(coordinates)
    slots = np.pad(order, (0, -len(order) % BLOCK**2), mode="edge").reshape(-1, BLOCK)
    leaves = coordinates[slots[: -(-len(units) // BLOCK)].T]
    low, high = leaves.min(axis=0), leaves.max(axis=0)
    starts = np.arange(0, len(low), BLOCK)
    levels = [(np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)), (low, high)]
    return {
        "branches": len(starts),
        "boxes": np.concatenate([_in_blocks(np.stack(ends, axis=-1), filler) for ends in levels]),
        "points": np.ascontiguousarray(units[slots].transpose(0, 2, 1), np.float32),
        "labels": labels[slots],
    }


def _in_blocks(boxes: Array, filler: float) -> Array:
    boxes = np.pad(boxes, ((0, -len(boxes) % BLOCK), (0, 0), (0, 0)), constant_values=filler)
    return boxes.reshape(-1, BLOCK, *boxes.shape[1:]).transpose(0, 2, 3, 1)
