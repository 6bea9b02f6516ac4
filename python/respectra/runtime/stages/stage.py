"""What every stage has in common: it codes a pixel as weights on the rows of a table."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from respectra._storable import Storable
from respectra._types import Array

# Rows are padded to whole vectors of the widest instruction set.
ROW_ALIGNMENT = 16
MOST_OUTPUTS = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage(Storable):
    """`output = sum(weight * table[row]) + pixel @ skip`, with weights and rows from `encode`.

    The output is linear in `table` (rows, outputs), so any later linear map folds into it.

    `brightness` is a range of the pixel's L1 norm. A pixel outside it is scaled onto it, and its
    output is scaled back: the stage continues linearly. `(1, 1)` is chromaticity mapping.
    """

    table: Array
    skip: Array | None = None
    brightness: tuple[float, float] = (0.0, math.inf)

    # The name that cpp/math/stages knows this stage by.
    kind: ClassVar[str]

    def __post_init__(self) -> None:
        """Subclasses check their own fields first, since `rows` and `channels` depend on them."""
        self._freeze("table", (self.rows, None))
        if self.outputs > MOST_OUTPUTS:
            raise ValueError(f"a model gives at most {MOST_OUTPUTS} bands, not {self.outputs}")
        if self.skip is not None:
            self._freeze("skip", (self.channels, self.outputs))
        low, high = map(float, self.brightness)
        if not (0 <= low <= high and high > 0 and low < math.inf):
            raise ValueError(f"brightness must be a range 0 <= low <= high, not {self.brightness}")
        object.__setattr__(self, "brightness", (low, high))

    @property
    def channels(self) -> int:
        raise NotImplementedError

    @property
    def rows(self) -> int:
        raise NotImplementedError

    @property
    def previous(self) -> int:
        """How many values `encode` reads from the stage before, or 0."""
        return 0

    @property
    def homogeneous(self) -> bool:
        """Whether scaling the pixel and the previous output scales the weights alike."""
        return False

    @property
    def outputs(self) -> int:
        return int(self.table.shape[1])

    def encode(
        self, pixels: Array, previous: Array | None, level: float
    ) -> tuple[Array, Array | None]:
        """The float64 reference: (n, terms) weights, and their rows, or None for every row in turn.

        `pixels` is (n, channels) and finite; `level` is the brightness of the image as a whole.
        """
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        """The named arrays and scalars that the C++ twin's `read` asks for."""
        raise NotImplementedError

    def row_colours(self) -> Array | None:
        """(rows, channels) colours that the weights always mix back into the pixel, if any do."""
        return None

    def fold(self, matrix: Array | None, linear: Array | None = None) -> Self:
        """The stage that gives `output @ matrix + pixel @ linear`. None leaves a part out."""
        table, skip = self.table, self.skip
        if matrix is not None:
            table, skip = table @ matrix, None if skip is None else skip @ matrix
        if linear is not None:
            colours = self.row_colours()
            if colours is not None:
                table = table + colours @ linear
            else:
                skip = linear if skip is None else skip + linear
        return replace(self, table=table, skip=skip)

    def padded_table(self, dtype: Any) -> Array:
        """The table as the kernels read it: the skip's rows last, and whole vectors in each row."""
        table = self.table if self.skip is None else np.vstack([self.table, self.skip])
        with np.errstate(over="ignore"):
            return np.pad(table.astype(dtype), ((0, 0), (0, -self.outputs % ROW_ALIGNMENT)))

    def packed(self) -> dict[str, Any]:
        """Everything the kernels need. `parameters` may override the common entries."""
        return {
            "kind": self.kind,
            "outputs": self.outputs,
            "rows": self.rows,
            "previous": self.previous,
            "skips": self.skip is not None,
            "brightness": np.array(self.brightness, np.float32),
            "table": self.padded_table(np.float32),
        } | self.parameters()
