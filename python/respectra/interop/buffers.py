"""Arrays of any library, viewed in place through DLPack or the buffer protocol."""

from typing import Any

import numpy as np

from respectra._types import Array
from respectra.interop.answers import converted
from respectra.methods.base import Model

# DLPack's device types for ordinary memory, and for memory pinned by CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)


def predict(model: Model, rgb: Any, *, out: Any = None, **options: Any) -> Any:
    """`model.predict` as a NumPy array, or else in `out`, which is returned."""
    answer = model.predict(view(rgb), out=None if out is None else _writable(out), **options)
    return converted(answer, np.asarray, out)


def view(array: Any) -> Array:
    """A NumPy array over the same memory, if there is any."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return np.asanyarray(array)
    if array.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise TypeError(
            f"this {type(array).__name__} is not in main memory; move it there, or pass a CuPy "
            "array or a PyTorch CUDA tensor"
        )
    return np.from_dlpack(array)


training_array = view


def _writable(out: Any) -> Array:
    if hasattr(out, "__dlpack__"):
        return view(out)
    try:
        return np.asarray(memoryview(out))
    except TypeError:
        raise TypeError(
            f"out must be an array with DLPack or the buffer protocol, not {type(out).__name__}"
        ) from None
