"""Where other libraries' arrays are sent. Neither they nor their adapters load until one comes."""

import importlib
from types import ModuleType
from typing import Any

from respectra import _ARRAY_ADAPTERS


def adapter_for(array: Any) -> ModuleType | None:
    """The module whose `predict(model, rgb, **options)` serves this type of array, if any."""
    for base in type(array).__mro__:
        if module := _ARRAY_ADAPTERS.get(base.__module__.partition(".")[0]):
            return importlib.import_module(f"respectra.{module}")
    return None
