"""What a written cube says about itself, and the strip handling that its writers share."""

import errno
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np

from respectra._types import Array

#: Consecutive (rows, columns, bands) pieces of a cube, each valid until the next is taken.
Strips: TypeAlias = Iterable[Array]

AXES = "rows, columns, bands"
PROVENANCE = ("quantity", "camera", "model")
TEXT_FACTS = ("dimensions", "wavelength_units", *PROVENANCE)
BLOCK_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Description:
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    #: Those of `bands` and `illumination` that are known, each (bands,) float64.
    vectors: dict[str, Array]
    #: Those of `TEXT_FACTS` that are known.
    texts: dict[str, str]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def as_json(self) -> dict[str, Any]:
        vectors = {name: vector.tolist() for name, vector in self.vectors.items()}
        if "bands" in vectors:
            vectors["wavelengths"] = vectors.pop("bands")
        return {**vectors, **self.texts}

    def rows_within(self, size: int) -> int:
        """How many rows fit in `size` bytes: at least one, and at most all."""
        return min(max(1, size * self.shape[0] // self.nbytes), self.shape[0])


def facts_from_json(stated: Any) -> dict[str, Any]:
    """The inverse of `Description.as_json`, for JSON that may be anyone's."""
    names = (*TEXT_FACTS, "wavelengths", "illumination")
    return {name: stated[name] for name in names if isinstance(stated, dict) and name in stated}


def set_aside(file: IO[bytes], size: int) -> None:
    """Claim `size` more bytes of disk, so that writing is faster and a full disk shows at once."""
    if hasattr(os, "posix_fallocate"):
        try:
            os.posix_fallocate(file.fileno(), file.tell(), size)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise


def write_bytes(file: IO[bytes], strips: Strips) -> None:
    for strip in strips:
        file.write(np.ascontiguousarray(strip).data)


def blocks(strips: Strips, description: Description, rows: int) -> Iterator[tuple[int, Array]]:
    """Regroup strips into (first row, block) of `rows` rows each, in one reused buffer."""
    block = np.empty((rows, *description.shape[1:]), description.dtype)
    start = filled = 0
    for strip in strips:
        while len(strip):
            taken = min(len(strip), rows - filled)
            block[filled : filled + taken] = strip[:taken]
            strip, filled = strip[taken:], filled + taken
            if filled == rows:
                yield start, block
                start, filled = start + rows, 0
    if filled:
        yield start, block[:filled]


def bands_first(block: Array) -> Array:
    """A C-ordered copy of `block` with its last axis first, made in tiles that fit the cache."""
    planes = np.empty((block.shape[2], *block.shape[:2]), block.dtype)
    for row in range(0, block.shape[0], 16):
        for column in range(0, block.shape[1], 256):
            tile = slice(row, row + 16), slice(column, column + 256)
            planes[:, *tile] = block[tile].transpose(2, 0, 1)
    return planes
