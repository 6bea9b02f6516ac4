"""A cube as a file stores it, and the steps that every format shares to make a `Cube` of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from respectra._types import Array, Quantity
from respectra.io import lazy, limits
from respectra.io.cube import Cube
from respectra.io.errors import FileError, reading
from respectra.io.wavelengths import to_nanometres
from respectra.optics.resampling import DEFAULT_WAVELENGTHS

#: The band count of nearly every data set in this field: 400 to 700 nm in steps of 10.
USUAL_BANDS = len(DEFAULT_WAVELENGTHS)
_QUANTITIES: dict[str, Quantity] = {"reflectance": "reflectance", "radiance": "radiance"}


@dataclass
class Stored:
    """Three-dimensional values in the file's own type and axis order.

    A value means `(stored * gain + offset) / divisor`; each is a number or one number a band.
    """

    values: lazy.Sliceable
    format: str
    #: Where the format puts the bands, and whether it allows any other place.
    band_axis: int = 2
    axis_is_certain: bool = False
    wavelengths: Array | None = None
    gain: Any = 1.0
    offset: Any = 0.0
    divisor: Any = 1.0
    ignore: float | None = None
    mask: Array | None = None
    #: What the file states under the names that `write_cube` uses, and anything else of note.
    facts: dict[str, Any] = field(default_factory=dict)

    def to_cube(self, path: Path, wavelengths: ArrayLike | None, band_axis: int | None) -> Cube:
        """Put the bands last and ascending, and the values in floating point."""
        grid = self.wavelengths if wavelengths is None else to_nanometres(wavelengths)
        axis = self._find_band_axis(grid) if band_axis is None else range(3)[band_axis]
        values = lazy.transposed(self.values, [*(a for a in range(3) if a != axis), axis])
        rows, columns, bands = values.shape
        limits.check_cube(values.shape)
        if grid is not None and len(grid) != bands:
            raise FileError(f"the cube has {bands} bands but {len(grid)} wavelengths")
        if self.mask is not None and self.mask.shape != (rows, columns):
            raise FileError(f"its mask is {self.mask.shape} but its image is {(rows, columns)}")
        data = self._as_float(values, path)
        facts = {**self.facts, "format": self.format, "stored_type": values.dtype.name}
        facts = {k: v for k, v in facts.items() if k not in ("dimensions", "wavelength_units")}
        light = np.ravel(facts.pop("illumination", ())).astype(np.float64)
        if grid is not None and bands > 1 and np.all(np.diff(grid) < 0):
            data, grid, light = lazy.flipped(data, 2), grid[::-1], light[::-1]
            if "bad_bands" in facts:
                facts["bad_bands"] = [bands - 1 - band for band in facts["bad_bands"]]
        return Cube(
            data=lazy.settled(data),
            wavelengths=None if grid is None else grid.copy(),
            quantity=_QUANTITIES.get(str(facts.pop("quantity", "")).lower()),
            mask=self.mask,
            illumination=light if len(light) == bands else None,
            metadata=facts,
        )

    def _find_band_axis(self, grid: Array | None) -> int:
        shape, usual = self.values.shape, self.band_axis
        if self.axis_is_certain or (grid is not None and shape[usual] == len(grid)):
            return usual
        if grid is not None:
            matches = [axis for axis in range(3) if shape[axis] == len(grid)]
            if len(matches) < 2:
                return matches[0] if matches else usual
        else:
            other = shape[2 - usual]
            far_shorter = 3 <= other <= min(shape[1], shape[usual]) / 2 and shape[usual] > 32
            if shape[usual] == USUAL_BANDS or not (other == USUAL_BANDS or far_shorter):
                return usual
        raise FileError(
            f"nothing says which axis of its {shape} array holds the bands; "
            "say so with band_axis= (--band-axis on the command line)"
        )

    def _as_float(self, values: lazy.Sliceable, path: Path) -> lazy.Sliceable:
        if values.dtype.kind not in "fiu":
            raise FileError(f"its values are {values.dtype}, and spectra must be real numbers")
        dtype = np.result_type(values.dtype, np.float32).newbyteorder("=")
        steps = [
            (operation, np.broadcast_to(np.asarray(operand, dtype), values.shape[2]))
            for operation, operand, neutral in (
                (np.multiply, self.gain, 1),
                (np.add, self.offset, 0),
                (np.divide, self.divisor, 1),
            )
            if np.any(np.not_equal(operand, neutral))
        ]
        ignore = self.ignore
        unchanged = values.dtype == dtype and not steps and ignore is None
        if unchanged and isinstance(values, np.ndarray):
            return values

        def read(window: lazy.Window) -> Array:
            with reading(path, "a cube"), np.errstate(over="ignore", invalid="ignore"):
                stored = values[window]
                floats = np.array(stored, dtype, order="C")
                for operation, operand in steps:
                    operation(floats, operand[window[2]], out=floats)
                if ignore is not None:
                    floats[stored == ignore] = np.nan
            return floats

        return lazy.LazyArray(values.shape, dtype, read)


def full_scale(dtype: np.dtype[Any]) -> float:
    """The value that stands for 1 in an image or NumPy file."""
    return float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def mapped_file(path: Path, dtype: Any, shape: tuple[int, ...], offset: int) -> Array:
    """A read-only map of an array in a file, which has to hold all of it."""
    size = np.dtype(dtype).itemsize * int(np.prod(shape, dtype=object))
    held = max(0, path.stat().st_size - offset)
    if held < size:
        raise FileError(
            f"the data is too short: {path.name} holds {held:,} bytes of the {size:,} that its "
            "header describes; get a complete copy"
        )
    return np.memmap(path, dtype, "r", offset, shape) if size else np.empty(shape, dtype)
