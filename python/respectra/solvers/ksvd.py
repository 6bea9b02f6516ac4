"""K-SVD (Aharon, Elad and Bruckstein, 2006), with batched orthogonal matching pursuit."""

from typing import Any

import numpy as np

from respectra._core import dictionaries
from respectra._types import Array
from respectra.runtime.directions import Directions, unit_vectors
from respectra.runtime.packing import pack
from respectra.runtime.stages.pursuit import pursuit_parameters
from respectra.solvers.kmeans import distinct_rows
from respectra.solvers.progress import progress


def pursue(
    atoms: Array, signals: Array, sparsity: int, threads: int | None = None
) -> tuple[Array, Array]:
    """Code (n, dimensions) finite signals on (count, dimensions) atoms, scaled to unit length.

    Gives the (n, sparsity) atoms chosen, and their float32 weights. A pursuit that ends early
    fills the rest with zero weights.
    """
    packed = pack(pursuit_parameters(Directions(atoms, both_signs=True), sparsity))
    return dictionaries.pursue(packed, signals, threads)


def ksvd(
    signals: Array,
    count: int,
    sparsity: int,
    random_state: Any = 0,
    iterations: int = 10,
    threads: int | None = None,
) -> Array:
    """`count` unit atoms for (n, dimensions) finite signals, or fewer if fewer are distinct.

    It starts from signals drawn at random. An atom that no signal uses is replaced by one of the
    worst fitted. Each atom's sign is the one that agrees with the mean signal.
    """
    signals = np.ascontiguousarray(signals / (np.abs(signals).max() or 1), np.float32)
    atoms = distinct_rows(unit_vectors(signals), count, np.random.default_rng(random_state))
    for _ in progress(range(iterations), "K-SVD"):
        chosen, weights = pursue(atoms, signals, min(sparsity, *atoms.shape), threads)
        unused = np.bincount(chosen[weights != 0], minlength=len(atoms)) == 0
        misfits = dictionaries.update_atoms(atoms, signals, chosen, weights)
        if unused.any():
            worst = np.argsort(-misfits, kind="stable")[: unused.sum()]
            atoms[unused] = unit_vectors(signals[worst])
    agreement = np.einsum("kd,d->k", atoms, signals.mean(axis=0, dtype=float))
    return unit_vectors(atoms * np.where(agreement < 0, -1.0, 1.0)[:, None])
