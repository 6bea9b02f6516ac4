"""Tables for the search in three dimensions, which math/direction_grid.hpp describes and reads.

A cell is a square of chromaticities, so a cone of keys. A vector that is further than some other
from all four of its edges is further from every key within it, and leaves the cell's list. Cells
are quartered until their lists fit in a block.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from respectra._types import Array
from respectra.runtime.direction_tree import BLOCK

# An octant is 2**6 tiles a side, and a tile up to 2**6 cells.
_BITS = 6
# Vectors on one circle stay in many lists however small the cells. Longer lists are only slower.
_MOST_ENTRIES = 2**18
_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


class _Cells(NamedTuple):
    """Cells of one size, 2**depth to an octant's side, and their lists end to end."""

    depth: int
    octants: Array
    positions: Array
    lengths: Array
    entries: Array

    def where(self, chosen: Array) -> "_Cells":
        entries = self.entries[np.repeat(chosen, self.lengths)]
        return _Cells(
            self.depth, self.octants[chosen], self.positions[chosen], self.lengths[chosen], entries
        )


def grid_tables(units: Array, labels: Array) -> dict[str, Any]:
    """For (count, 3) unit vectors and the (count,) labels that a search gives for them."""
    levels = list(_subdivide(units))
    lengths = np.concatenate([cells.lengths for cells in levels])
    entries = np.concatenate([cells.entries for cells in levels])
    blocks = -(-lengths // BLOCK)
    first_blocks = _starts(blocks)
    owners = np.repeat(np.arange(len(lengths)), blocks)
    # A list's last block is filled by repeating its last entry.
    places = (np.arange(len(owners)) - first_blocks[owners])[:, None] * BLOCK + np.arange(BLOCK)
    slots = entries[_starts(lengths)[owners, None] + np.minimum(places, lengths[owners, None] - 1)]
    by_level = np.split(first_blocks, np.cumsum([len(cells.lengths) for cells in levels]))
    return _lookup_tables(levels, by_level) | {
        "continues": (np.diff(owners, append=-1) == 0).astype(np.uint8),
        "points": np.ascontiguousarray(units[slots].transpose(0, 2, 1), np.float32),
        "labels": labels[slots],
    }


def _subdivide(units: Array) -> Iterator[_Cells]:
    """The cells that end at each depth in turn."""
    everything = np.tile(np.arange(len(units)), 8)
    cells = _Cells(0, np.arange(8), np.zeros((8, 2), int), np.full(8, len(units)), everything)
    while len(cells.lengths):
        cells = _pruned(cells, units)
        last = cells.depth == 2 * _BITS or len(cells.entries) > _MOST_ENTRIES + 8 * len(units)
        ended = (cells.lengths <= BLOCK) | last
        yield cells.where(ended)
        cells = _quartered(cells.where(~ended))


def _quartered(cells: _Cells) -> _Cells:
    positions = (2 * cells.positions + _CORNERS[:, None]).reshape(-1, 2)
    octants, lengths, entries = (
        np.tile(values, 4) for values in (cells.octants, cells.lengths, cells.entries)
    )
    quarters = _Cells(cells.depth + 1, octants, positions, lengths, entries)
    return quarters.where(positions.sum(axis=1) <= 2**quarters.depth)


def _pruned(cells: _Cells, units: Array) -> _Cells:
    """Drop what the winner at a corner, or at the centre, beats at every corner."""
    u, v = (cells.positions + _CORNERS[:, None]).transpose(2, 0, 1) / 2**cells.depth
    signs = 1 - 2 * (cells.octants >> np.arange(3)[:, None] & 1)
    edges = np.array([u, v, 1 - u - v]) * signs[:, None]
    scores = np.einsum(
        "dce,de->ce", np.repeat(edges, cells.lengths, axis=2), units.T[:, cells.entries]
    )
    starts = _starts(cells.lengths)
    kept = np.ones(len(cells.entries), bool)
    for score in (*scores, scores.sum(axis=0)):
        best = np.flatnonzero(score == np.repeat(np.maximum.reduceat(score, starts), cells.lengths))
        winners = scores[:, best[np.searchsorted(best, starts)]]
        kept &= (scores >= np.repeat(winners, cells.lengths, axis=1)).any(axis=0)
    lengths = np.add.reduceat(kept, starts, dtype=int)
    return cells._replace(lengths=lengths, entries=cells.entries[kept])


def _lookup_tables(levels: list[_Cells], first_blocks: list[Array]) -> dict[str, Array]:
    """Flatten the quadtree to two look-ups: each tile is cut as finely as its smallest cell."""
    side = 2**_BITS
    whole = np.zeros((8, side, side), np.int32)
    depths = np.zeros(whole.size, int)
    parts = []
    for cells, blocks in zip(levels, first_blocks, strict=False):
        depth = cells.depth - _BITS
        if depth <= 0:
            _paint(whole, cells.depth, cells.octants, cells.positions, blocks)
        else:
            tile = np.ravel_multi_index((cells.octants, *(cells.positions >> depth).T), whole.shape)
            depths[tile] = depth
            parts.append((depth, tile, cells.positions % 2**depth, blocks))
    starts = np.zeros(whole.size, int)
    tables: list[Array] = []
    for finest in range(_BITS + 1):
        tiles = np.flatnonzero(depths == finest)
        table = np.repeat(whole.ravel()[tiles], 4**finest).reshape(-1, 2**finest, 2**finest)
        for depth, tile, positions, blocks in parts[:finest]:
            here = depths[tile] == finest
            _paint(table, depth, np.searchsorted(tiles, tile[here]), positions[here], blocks[here])
        starts[tiles] = sum(map(len, tables)) + np.arange(len(tiles)) * 4**finest
        tables.append(table.ravel())
    return {"tiles": (8 * starts + depths).astype(np.int32), "cells": np.concatenate(tables)}


def _paint(squares: Array, depth: int, which: Array, positions: Array, values: Array) -> None:
    """Fill parts of (n, side, side) squares, which are cut 2**depth to a side."""
    span = squares.shape[1] >> depth
    parts = squares.reshape(len(squares), 2**depth, span, 2**depth, span)
    parts[which, positions[:, 0], :, positions[:, 1], :] = values[:, None, None]


def _starts(lengths: Array) -> Array:
    return np.asarray(np.cumsum(lengths) - lengths)
