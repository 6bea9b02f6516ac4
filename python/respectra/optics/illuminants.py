"""Lights: by name, colour temperature or measured curve."""

import numbers
import warnings
from functools import cache
from typing import Any

import numpy as np

from respectra._storable import checked_array
from respectra._types import Array
from respectra.optics.resampling import checked_wavelengths, interpolation_matrix, resample_curves
from respectra.optics.standards import standard_names, standard_table

_SECOND_RADIATION_CONSTANT = 1.4388e7  # nm K
# Standard tables are sampled at a grid's own wavelengths, as the CIE prescribes, unless they have
# emission lines that would fall between the samples.
_SMOOTH = ("A", "B", "C", "D", "E")


@cache
def colour_science() -> Any:
    """The colour-science package, imported without its changes to NumPy's print options."""
    with np.printoptions(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import colour
    return colour


def illuminant_power(illuminant: Any, wavelengths: Any) -> Array:
    """A light's relative power at each wavelength, as (bands,) float64.

    `illuminant` is a CIE name such as "D65", "A", "FL2" or "LED-B3"; a black body's temperature in
    kelvin; a `(wavelengths, power)` pair; a colour-science `SpectralDistribution`; or an array
    already on this grid.
    """
    grid = checked_wavelengths(wavelengths)
    if isinstance(illuminant, str):
        power = _named(illuminant, grid)
    elif isinstance(illuminant, numbers.Real):
        power = _black_body(float(illuminant), grid)
    elif hasattr(illuminant, "wavelengths"):
        power = _measured(illuminant.wavelengths, illuminant.values, grid)
    elif len(illuminant) == 2 and np.ndim(illuminant[0]) == 1:
        power = _measured(illuminant[0], illuminant[1], grid)
    else:
        power = checked_array(illuminant, "an illuminant without wavelengths", (len(grid),))
    if power.max() <= 0:
        raise ValueError(f"the illuminant has no power at {grid[0]:g}-{grid[-1]:g} nm")
    return power


def _named(name: str, grid: Array) -> Array:
    names = {known.upper(): known for known in standard_names("light")}
    # F2 and FL2 are the same lamp.
    if found := names.get(name.upper()) or names.get(name.upper().replace("F", "FL", 1)):
        wavelengths, power = standard_table("light", found)
        if found.rstrip("0123456789") in _SMOOTH:
            return power[:, 0] @ interpolation_matrix(wavelengths, grid)
        return _measured(wavelengths, power[:, 0], grid)
    raise ValueError(
        f"unknown illuminant {name!r}; use a CIE name such as D65, D50, A, E, FL2 or LED-B3, "
        "a temperature in kelvin, or a measured curve"
    )


def _black_body(kelvin: float, grid: Array) -> Array:
    if not 500 <= kelvin <= 1e6:
        raise ValueError(f"a colour temperature must be 500 to 1,000,000 kelvin, not {kelvin:g}")
    power = grid**-5 / np.expm1(_SECOND_RADIATION_CONSTANT / (grid * kelvin))
    return power / power.max()


def _measured(wavelengths: Any, power: Any, grid: Array) -> Array:
    source = checked_wavelengths(wavelengths)
    curve = checked_array(power, "the illuminant's power", (len(source),))
    return resample_curves(source, curve[:, None], grid)[:, 0]
