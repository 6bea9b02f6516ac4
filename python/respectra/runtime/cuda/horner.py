"""A polynomial's coefficients in the order that cpp/cuda/horner.cuh evaluates them."""

import numpy as np

from respectra._types import Array
from respectra.runtime.features import Polynomial
from respectra.runtime.stages.projection import Projection
from respectra.runtime.stages.stage import Stage

_ORDER, _SLAB = 6, 32
# The kernel does all 83 multiply-adds of order 6. Up to order 3, mixing features is no slower.
_FEWEST_TERMS = 21
_PLACES = {
    exponents: place
    for place, exponents in enumerate(
        (x, y, z)
        for x in range(_ORDER, -1, -1)
        for y in range(_ORDER - x, -1, -1)
        for z in range(_ORDER - x - y, -1, -1)
    )
}


def horner_entries(stage: Stage) -> dict[str, Array]:
    """What `read_horner` asks for. It is empty for a stage that the kernel does not serve."""
    if not (
        isinstance(stage, Projection)
        and isinstance(stage.features, Polynomial)
        and stage.skip is None
        and stage.channels == 3
        and stage.features.order <= _ORDER
        and stage.rows >= _FEWEST_TERMS
    ):
        return {"horner_peaks": np.empty(0, np.float32)}
    table = np.zeros((len(_PLACES), stage.outputs + -stage.outputs % _SLAB), np.float32)
    places = [_PLACES[tuple(row)] for row in stage.features.exponents.tolist()]
    with np.errstate(over="ignore"):
        table[places, : stage.outputs] = stage.table
    quads = table.reshape(len(table) // 4, 4, -1, _SLAB).transpose(2, 0, 3, 1)
    return {"horner": np.ascontiguousarray(quads), "horner_peaks": np.abs(table).max(axis=1)}
