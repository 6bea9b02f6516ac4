"""What `respectra view` looks at, and the spectra of its pixels and regions."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from respectra._types import Array
from respectra.io import Cube, lazy
from respectra.io.images import Photo


class Region(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def label(self) -> str:
        size = "" if self.width == self.height == 1 else f"_{self.width}x{self.height}"
        return f"x{self.x}_y{self.y}{size}"


@dataclass(frozen=True)
class Spectrum:
    region: Region
    mean: Array
    #: The standard deviation over a region's pixels.
    spread: Array | None = None
    #: The ends of the model's interval, averaged over a region's pixels.
    interval: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class Viewed:
    name: str
    cube: Cube
    #: The light to render reflectance under, if not D65.
    light: Any = None
    #: For a photo, gives the model's uncertainty within (rows, columns) slices.
    uncertainty: Any = None

    @classmethod
    def of_photo(cls, name: str, photo: Photo, model: Any) -> Self:
        """A photo's cube, of which only the parts that are looked at are ever computed."""
        image = photo.values
        whole = model.image_options(image, photo.encoding) | {"encoding": photo.encoding}

        def predict(rows: slice, columns: slice, **options: Any) -> tuple[Any, tuple[slice, ...]]:
            padded, inner = zip(*(_padded(s, model.halo) for s in (rows, columns)), strict=True)
            return model.predict(image[padded], **whole, **options), inner

        def read(window: lazy.Window) -> Array:
            spectra, inner = predict(*window[:2])
            return spectra[*inner, window[2]]

        def uncertainty(rows: slice, columns: slice) -> Any:
            (_, result), inner = predict(rows, columns, return_uncertainty=True)
            return lambda name: getattr(result, name)[inner]

        data = lazy.LazyArray((*image.shape[:2], model.bands), np.float32, read)
        return cls(name, Cube(data, model.wavelengths, model.quantity), uncertainty=uncertainty)

    def spectrum(self, region: Region, with_interval: bool) -> Spectrum:
        rows, columns, bands = self.cube.shape
        x, y, width, height = region
        if not (0 < width <= columns - x and 0 < height <= rows - y):
            raise ValueError(
                f"{region.label} is not inside {self.name}, where X is 0 to {columns - 1} "
                f"and Y is 0 to {rows - 1}"
            )
        # Rows: the count, the sum, the sum of squares, and the sums of the interval's ends.
        sums = np.zeros((5, bands))
        step = max(1, lazy.STRIP_BYTES // (8 * width * bands))
        for top in range(y, y + height, step):
            window = slice(top, min(top + step, y + height), 1), slice(x, x + width, 1)
            values = visible_values(self.cube, window).astype(np.float64)
            parts = [np.isfinite(values), values, values**2]
            if with_interval:
                parts += map(self.uncertainty(*window), ("lower", "upper"))
            sums[: len(parts)] += [np.sum(part, (0, 1), float, where=parts[0]) for part in parts]
        if not sums[0].any():
            raise ValueError(f"{region.label} has no valid pixel in {self.name}; choose another")
        mean, square, lower, upper = sums[1:] / np.where(sums[0], sums[0], np.nan)
        spread = np.sqrt(np.maximum(square - mean**2, 0)) if width * height > 1 else None
        return Spectrum(region, mean, spread, (lower, upper) if with_interval else None)


def _padded(span: slice, halo: int) -> tuple[slice, slice]:
    """A slice with the neighbours that a model looks at, and the way back to the slice itself."""
    if span.step != 1:
        return span, slice(None)
    start = max(span.start - halo, 0)
    return slice(start, span.stop + halo), slice(span.start - start, span.stop - start)


def visible_values(cube: Cube, window: tuple[slice, slice]) -> Array:
    """The spectra in a window, with NaN for those that the cube's mask leaves out."""
    values = np.asarray(cube.data[window])
    return values if cube.mask is None else np.where(cube.mask[window][..., None], values, np.nan)


def as_csv(cube: Cube, spectra: list[Spectrum]) -> str:
    grid = cube.wavelengths
    columns = {"band": np.arange(1, cube.shape[2] + 1)} if grid is None else {"wavelength_nm": grid}
    for spectrum in spectra:
        label = spectrum.region.label
        columns[label] = spectrum.mean
        if spectrum.spread is not None:
            columns[f"{label}_std"] = spectrum.spread
        if spectrum.interval is not None:
            columns[f"{label}_lower"], columns[f"{label}_upper"] = spectrum.interval
    rows = (
        ",".join(f"{value:.7g}" for value in row) for row in zip(*columns.values(), strict=True)
    )
    return "\n".join([",".join(columns), *rows]) + "\n"
