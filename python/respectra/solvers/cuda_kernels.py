"""`_core.training` on a GPU. Pixels stay there; a pass sends coefficients and fetches sums."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from respectra._core import training as host_kernels
from respectra._types import Array
from respectra.runtime.cuda.devices import cupy_module, kernels

_SCRATCH_BYTES = 2**29
# A thread solves a system alone, and far more slowly than a core. With fewer than this, as in one
# regression's 31, the card would stand idle, so the host solves them.
_FEWEST_SYSTEMS = 2048


@dataclass(frozen=True)
class CudaKernels:
    """`device` is a CuPy device. Work goes on its current stream, and results come to the host."""

    device: Any

    def Pass(self, *arguments: Any) -> "_Pass":
        # Its checks cover every shape and index.
        host_kernels.Pass(*arguments)
        with self.device:
            return _Pass(*arguments)

    def solve(
        self,
        moments: Array,
        index: Array,
        rhs: Array,
        root: Array | None,
        penalties: Array,
        path: bool,
        threads: int | None,
    ) -> Array:
        problems, terms, bands = rhs.shape
        if problems * bands < _FEWEST_SYSTEMS:
            return host_kernels.solve(moments, index, rhs, root, penalties, path, threads)
        with self.device:
            solutions = cupy_module().empty(
                (problems, penalties.shape[1] if path else 1, terms, bands), np.float64
            )
            system = (_sent(moments), _indices(index, moments.shape[1]), _sent(rhs), _sent(root))
            arguments = (*system, _sent(penalties), path, solutions, _Workspace())
            kernels().solve(*arguments)
            return np.asarray(solutions.get())


class _Pass:
    def __init__(
        self,
        colours: Array,
        spectra: Array,
        weights: Array | None,
        members: Array | None,
        expansion: bytes,
        rotation: Array | None,
        brightness: tuple[float, float],
        floor: float,
        pilot: Array | None,
    ) -> None:
        self._device = cupy_module().cuda.Device()
        if members is not None and members.size < len(colours):
            # Local maps come a block at a time, and each block needs few of the pixels.
            used, members = members.ravel(), np.arange(members.size).reshape(members.shape)
            colours, spectra = colours[used], spectra[used]
            weights = None if weights is None else weights[used]
        tables = (_sent(colours, colours.dtype), _sent(spectra, spectra.dtype))
        samples = (*tables, _sent(weights), _sent(members, np.int32))
        features = (expansion, _sent(np.frombuffer(expansion, np.uint8), np.uint8), _sent(rotation))
        self._pass = kernels().Pass(*samples, *features, brightness, floor, _sent(pilot))

    def accumulate(
        self, pairs: Array, relative: bool, current: Array | None, threads: int | None
    ) -> Array:
        with self._device:
            arguments = (_indices(pairs, self._pass.terms), relative, _sent(current), _Workspace())
            return np.asarray(self._pass.accumulate(*arguments).get())

    def score(self, candidates: Array, threads: int | None) -> Array:
        with self._device:
            arguments = (_sent(candidates), _Workspace())
            return np.asarray(self._pass.score(*arguments).get())


class _Workspace:
    """The stream of one step, and its memory."""

    def __init__(self) -> None:
        self.bytes, self.stream = _SCRATCH_BYTES, cupy_module().cuda.get_current_stream()
        self._arrays: list[Any] = []

    def allocate(self, count: int) -> Any:
        self._arrays.append(cupy_module().empty(count, np.float64))
        return self._arrays[-1]


def _sent(values: Array | None, dtype: Any = np.float64) -> Any:
    if values is None:
        return None
    # `cupy.asarray` would first pin as much host memory as the sample takes.
    copy = cupy_module().empty(values.shape, dtype)
    copy.set(np.ascontiguousarray(values, dtype))
    return copy


def _indices(values: Array, limit: int) -> Any:
    if not 0 <= values.min() <= values.max() < limit:
        raise ValueError("an index is out of range")
    return _sent(values, np.int32)
