"""Scores, protocols and simulated cameras: the means to judge a method of reconstruction.

Names load on first use, so that `metrics` needs NumPy alone.
"""

import importlib
from typing import Any

_NAMES = {
    "cameras": "thesis_cameras",
    "mondrian": "mondrian_pattern sample_radiances",
    "protocols": "brightness_quartiles colour_fidelity compare_cameras cross_validate "
    "mondrian_world swap_cameras sweep_orders vary_exposure",
    "results": "Results",
    "simulation": "Photograph simulate",
    "tables": "Table paired_t_test",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
