"""Recognises wavelengths and brings them to nanometres."""

import re

import numpy as np
from numpy.typing import ArrayLike

from respectra._types import Array
from respectra.io.errors import FileError

# Ultraviolet to thermal infrared spans less than a factor of 1,000, so the size of the numbers
# tells nanometres, micrometres and metres apart.
_SHORTEST, _LONGEST = 100.0, 30_000.0
_NANOMETRES_PER_UNIT = {
    r"nm|nanomet(er|re)s?": 1.0,
    r"[uµμ\ufffd]m|microns?|micromet(er|re)s?": 1e3,
    r"mm|millimet(er|re)s?": 1e6,
    r"cm|centimet(er|re)s?": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"å|[aå]ngstr[oö]ms?": 0.1,
}
_NAME = re.compile(
    r"wave_?l(ength)?s?|waves?|wvls?|wls?|lambdas?|λ|nm|bands|band_?cent(er|re)s|wellenlänge"
)


def is_wavelength_name(name: str) -> bool:
    """Whether a variable or column is called something like `bands` or `Wavelength [nm]`."""
    words = re.findall(r"[^\W\d_]+", name.lower())
    return bool(words) and any(_NAME.fullmatch(text) for text in (words[0], "_".join(words)))


def is_band_numbering(values: Array) -> bool:
    """Whether values only count: 0, 1, 2... or 1, 2, 3..."""
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def to_nanometres(values: ArrayLike, unit: str | None = None) -> Array | None:
    """Wavelengths as (bands,) float64 nanometres, or None if the values only number the bands."""
    numbers = np.asarray(values, dtype=np.float64).ravel()
    unit = (unit or "").strip().lower()
    if unit == "index" or numbers.size == 0:
        return None
    factors = [f for pattern, f in _NANOMETRES_PER_UNIT.items() if re.fullmatch(pattern, unit)]
    if not factors and is_band_numbering(numbers):
        return None
    if unit.startswith("wavenumber") and np.all(numbers > 1):
        numbers, factors = 1e7 / numbers, [1.0]
    for factor in factors or (1.0, 1e3, 1e9):
        if np.all((numbers >= _SHORTEST / factor) & (numbers <= _LONGEST / factor)):
            # Rounding undoes the error of 0.41 um in float32, so that grids compare equal.
            return numbers if factor == 1 else np.round(numbers * factor, 3)
    raise FileError(
        f"its wavelengths run from {numbers.min():g} to {numbers.max():g} {unit}".rstrip()
        + f", outside {_SHORTEST:g} to {_LONGEST:g} nm; correct the values or their unit"
    )


def looks_like_wavelengths(values: Array) -> bool:
    """Whether unlabelled numbers can only be wavelengths: in order, and near visible light."""
    if values.size < 2 or not np.all(np.isfinite(values)) or is_band_numbering(values):
        return False
    steps = np.diff(values)
    in_order = np.all(steps > 0) or np.all(steps < 0)
    low, high = values.min(), values.max()
    return bool(in_order and any(low * f >= 150 and high * f <= 3000 for f in (1.0, 1e3, 1e9)))
