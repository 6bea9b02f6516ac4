"""Where other libraries' arrays are sent. Neither they nor their adapters load until one comes."""

import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np

# The package that defines an array type, and our module for it.
_ARRAY_ADAPTERS = {
    "cupy": "interop.cupy",
    "dask": "interop.dask",
    "torch": "interop.torch",
    "xarray": "interop.xarray",
}


def adapter_for(array: Any) -> ModuleType | None:
    """The module whose `predict(model, rgb, **options)` serves this type of array, if any."""
    for base in type(array).__mro__:
        if module := _ARRAY_ADAPTERS.get(base.__module__.partition(".")[0]):
            return importlib.import_module(f"respectra.{module}")
    if not isinstance(array, np.ndarray) and hasattr(array, "__dlpack__"):
        return importlib.import_module("respectra.interop.buffers")
    return None


def adapter_for_out(out: Any) -> ModuleType | None:
    """The module that serves NumPy pixels with this `out`, if it is another library's."""
    if out is None or isinstance(out, np.ndarray):
        return None
    return importlib.import_module("respectra.interop.buffers")


def numba_type() -> Any:
    """A model's type in compiled code. Only numba has a use for it."""
    if "numba" not in sys.modules:
        raise AttributeError("numba is not loaded")
    return importlib.import_module("respectra.interop.numba").model_type
