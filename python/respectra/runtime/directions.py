"""The exact search for the vector at the least angle to a key."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from respectra._storable import Storable
from respectra._types import Array
from respectra.runtime.direction_grid import grid_tables
from respectra.runtime.direction_tree import tree_tables

MOST_REPRESENTATIVES = 2**16
_MOST_DIMENSIONS = 4096
_REFERENCE_PRODUCTS = 2**22


@dataclass(frozen=True, eq=False)
class Directions(Storable):
    """`representatives` (count, dimensions), of any lengths. Its twin is math/directions.hpp.

    A zero vector has no direction and is never chosen; of duplicates, the first is. A zero key
    gets label 0. With `both_signs`, label 2k is representative k and label 2k + 1 its negative.
    """

    representatives: Array
    both_signs: bool = False

    def __post_init__(self) -> None:
        count, dimensions = self._freeze("representatives", (None, None)).shape
        if count > MOST_REPRESENTATIVES or dimensions > _MOST_DIMENSIONS:
            raise ValueError(
                f"a dictionary holds at most {MOST_REPRESENTATIVES:,} representatives of "
                f"{_MOST_DIMENSIONS:,} values, not {count:,} of {dimensions:,}; use fewer"
            )

    def __len__(self) -> int:
        return len(self.representatives)

    @property
    def dimensions(self) -> int:
        return int(self.representatives.shape[1])

    def nearest(self, keys: Array) -> Array:
        """The float64 reference: the label of each of (n, dimensions) keys, by brute force."""
        units, labels = self.distinct
        keys = unit_vectors(keys)
        batches = np.array_split(keys, 1 + len(keys) * len(units) // _REFERENCE_PRODUCTS)
        found = np.concatenate([(batch @ units.T).argmax(axis=1) for batch in batches])
        return np.where(keys.any(axis=1), labels[found], 0)

    @cached_property
    def tables(self) -> dict[str, Any]:
        """What `Directions::read` asks for. They depend on nothing else, so are never saved."""
        build = grid_tables if self.dimensions == 3 else tree_tables
        return build(*self.distinct) | {"directions": len(self) * (2 if self.both_signs else 1)}

    @cached_property
    def distinct(self) -> tuple[Array, Array]:
        """The unit vectors that can be chosen, and their labels."""
        units = unit_vectors(self.representatives)
        if self.both_signs:
            units = np.stack([units, -units], axis=1).reshape(-1, self.dimensions)
        # Adding zero makes -0.0 the same bytes as 0.0.
        rounded = units.astype(np.float32) + np.float32(0)
        first = np.unique(rounded.view(f"V{4 * self.dimensions}"), return_index=True)[1]
        labels = np.sort(first[units[first].any(axis=1)]) if units.any() else first
        return units[labels], labels.astype(np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Directions, (self.representatives, self.both_signs)


def unit_vectors(vectors: Array) -> Array:
    """Float rows scaled to unit length, however large or small. Zero rows stay zero."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
        units = vectors / lengths[:, None]
    extreme = np.flatnonzero((lengths < 1e-12) | (lengths == np.inf))
    peaks = np.abs(vectors[extreme]).max(axis=1, keepdims=True)
    scaled = vectors[extreme] / np.where(peaks > 0, peaks, 1)
    units[extreme] = scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)
    return np.asarray(units)
