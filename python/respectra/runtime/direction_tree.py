"""Tables for the search in any dimension, which math/direction_tree.hpp describes and reads."""

from typing import Any

import numpy as np

from respectra._types import Array

BLOCK = 16
_AXES = 7
_AXES_SAMPLE = 1024
# Further from every sketch than any two unit vectors are from each other.
_NOWHERE = 4.0


def tree_tables(units: Array, labels: Array) -> dict[str, Any]:
    """For (count, dimensions) unit vectors and the (count,) labels that a search gives for them."""
    axes = _principal_axes(units)
    sketches = _sketches(units, axes)
    order = spatial_order(sketches)
    leaves = -(-len(units) // BLOCK)
    slots = np.pad(order, (0, -len(order) % BLOCK**2), mode="edge").reshape(-1, BLOCK)
    low, high = sketches[slots].min(axis=1), sketches[slots].max(axis=1)
    starts = np.arange(0, leaves, BLOCK)
    branch_boxes = _box_blocks(np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts))
    padding = -units.shape[1] % 4
    points = np.pad(units.astype(np.float32), ((0, 0), (0, padding)))
    return {
        "branches": len(starts),
        "axes": np.pad(axes, ((0, padding), (0, 0))).astype(np.float32),
        "boxes": np.concatenate([branch_boxes, _box_blocks(low[:leaves], high[:leaves])]),
        "points": np.ascontiguousarray(points[slots].transpose(0, 2, 1)),
        "labels": labels[slots],
    }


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


def _sketches(units: Array, axes: Array) -> Array:
    along = units @ axes
    return np.column_stack([along, np.linalg.norm(units - along @ axes.T, axis=1)]).astype("f4")


def _box_blocks(low: Array, high: Array) -> Array:
    boxes = np.stack([low, high], axis=-1)
    boxes = np.pad(boxes, ((0, -len(boxes) % BLOCK), (0, 0), (0, 0)), constant_values=_NOWHERE)
    return boxes.reshape(-1, BLOCK, *boxes.shape[1:]).transpose(0, 2, 3, 1)
