"""The heavy steps of fitting a regression: accumulating, solving and scoring.

Every array is float64, with a leading axis of independent problems and bands last.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._core import training as cpu_kernels
from respectra._types import Array
from respectra.runtime.backends import wants_gpu
from respectra.runtime.cuda.devices import selected
from respectra.runtime.stages.stage import MOST_OUTPUTS, ROW_ALIGNMENT
from respectra.solvers.batch import Batch
from respectra.solvers.compute import Compute
from respectra.solvers.cuda_kernels import CudaKernels
from respectra.solvers.design import Design, Penalty
from respectra.solvers.losses import Guard
from respectra.solvers.normal_equations import NormalEquations


class Pixels:
    """Pixels that are ready for any number of passes.

    `members` (problems, size) lists each problem's pixels. Without it, one problem has them all.
    """

    def __init__(
        self, batch: Batch, design: Design, guard: Guard, members: Array | None, engine: "Engine"
    ) -> None:
        self._design, self._bands, self._threads = design, batch.spectra.shape[1], engine.threads
        if self._bands > MOST_OUTPUTS:
            raise ValueError(f"a model gives at most {MOST_OUTPUTS} bands, not {self._bands}")
        batch = batch.contiguous()
        self._pass = engine.kernels.Pass(
            batch.rgb,
            batch.spectra,
            batch.weights,
            members,
            design.packed,
            design.rotation,
            guard.brightness,
            guard.floor,
            None if guard.pilot is None else _padded(guard.pilot),
        )

    def accumulate(self, relative: bool, current: Array | None = None) -> NormalEquations:
        """Normal equations for squared errors, relative or not.

        With `current` coefficients, each relative error is weighted by the reciprocal of theirs.
        """
        pairs, index = self._design.moments
        current = None if current is None else _padded(current)
        sums = self._pass.accumulate(pairs, relative, current, self._threads)
        if not np.isfinite(sums[:, :-2]).all():
            raise ValueError(
                "the training data spans too many orders of magnitude for float64; mask the "
                "extreme values, or keep the default floor and linear continuation"
            )
        problems, terms, bands = len(sums), len(index), self._bands
        stride = bands + -bands % ROW_ALIGNMENT
        head, moments, peaks = np.split(sums, [(terms + 3) * stride, -2], axis=1)
        head = head.reshape(problems, -1, stride)[..., :bands]
        moments = moments.reshape(problems, len(pairs), -1)[..., :bands]
        deviation, mass, left_out = head[:, terms:].swapaxes(0, 1)
        brightest, reciprocal = map(float, peaks.max(axis=0))
        brightness = (1 / reciprocal if reciprocal else math.inf, brightest)
        rhs = head[:, :terms]
        return NormalEquations(moments, index, rhs, mass, left_out, deviation, brightness)

    def errors(self, candidates: Array) -> Array:
        """Summed relative errors: (problems, count, terms, bands) to (problems, count, bands)."""
        sums = self._pass.score(_padded(candidates), self._threads)
        sums = sums.reshape(*candidates.shape[:2], -1)[..., : self._bands]
        return np.where(np.isnan(sums), np.inf, sums)


@dataclass(frozen=True)
class Engine:
    """The CPU's kernels, or a GPU's. Results have the same bits for any number of threads."""

    threads: int | None = None
    gpu: Any = None

    @property
    def kernels(self) -> Any:
        return cpu_kernels if self.gpu is None else CudaKernels(self.gpu)

    def pixels(
        self, batch: Batch, design: Design, guard: Guard, members: Array | None = None
    ) -> Pixels:
        return Pixels(batch, design, guard, members, self)

    def solve(self, equations: NormalEquations, penalty: Penalty, amounts: Array) -> Array:
        """(problems, terms, bands) coefficients, given a ridge for each penalised one."""
        amounts = np.broadcast_to(amounts, equations.rhs.shape)
        return self._solutions(equations, penalty, amounts, False)[:, 0]

    def path(self, equations: NormalEquations, penalty: Penalty, amounts: Array) -> Array:
        """(problems, count, terms, bands) for positive (problems, count, bands) ridges."""
        return self._solutions(equations, penalty, amounts, True)

    def _solutions(
        self, equations: NormalEquations, penalty: Penalty, amounts: Array, path: bool
    ) -> Array:
        system = (equations.moments, equations.index, equations.about(penalty.prior), penalty.root)
        solutions = self.kernels.solve(*system, amounts, path, self.threads)
        if penalty.prior is not None:
            solutions += penalty.prior[:, None]
        return solutions


def engine_for(compute: Compute) -> Engine:
    return Engine(compute.threads, selected(compute.device) if wants_gpu(compute.device) else None)


def _padded(values: Array) -> Array:
    bands = values.shape[-1]
    rows = np.zeros((*values.shape[:-1], bands + -bands % ROW_ALIGNMENT))
    rows[..., :bands] = values
    return rows
