"""Finding a GPU, or saying what is missing."""

import importlib
import re
from typing import Any

from respectra._types import Array


def cupy_module() -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        # A CuPy that is installed but cannot load explains why itself.
        if error.name != "cupy":
            raise
        raise ImportError("CUDA needs CuPy: pip install 'respectra[cuda]'") from error


def kernels() -> Any:
    try:
        return importlib.import_module("respectra._cuda")
    except ImportError as error:
        raise ImportError(
            "this respectra was built without CUDA kernels, as no working nvcc was found; put "
            "nvcc 12 or later on the PATH and reinstall it with pip's --no-cache-dir"
        ) from error


def selected(device: Any) -> Any:
    """The CuPy device for "cuda", which is the current one, or for "cuda:N"."""
    name = re.fullmatch(r"cuda(?::(\d+))?", str(device))
    if not name:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    cuda = cupy_module().cuda
    kernels()
    try:
        count = cuda.runtime.getDeviceCount()
    except cuda.runtime.CUDARuntimeError as error:
        raise OSError(
            f"CUDA finds no usable GPU ({error}); check the NVIDIA driver with nvidia-smi, start "
            "worker processes by 'spawn' rather than 'fork', or pass device='cpu'"
        ) from error
    if name[1] is not None and int(name[1]) >= count:
        raise ValueError(f"there is no {device}; the last GPU here is cuda:{count - 1}")
    return cuda.Device(None if name[1] is None else int(name[1]))


def lasting_copy(values: Array) -> Any:
    """A copy on the current device that any stream may read from now on.

    It is kept out of the memory pools, which reuse a freed block without waiting for any stream
    but the one that allocated it.
    """
    cupy = cupy_module()
    memory = cupy.cuda.MemoryPointer(cupy.cuda.Memory(values.nbytes), 0)
    copy = cupy.ndarray(values.shape, values.dtype, memory)
    copy.set(values)
    cupy.cuda.get_current_stream().synchronize()
    return copy
