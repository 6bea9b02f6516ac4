"""The pictures that `respectra view` draws."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from respectra._files import replacing
from respectra._types import Array
from respectra.cli.viewed import Spectrum, Viewed, visible_values
from respectra.io import Cube, lazy
from respectra.optics.balance import bare_camera, lit_camera
from respectra.optics.encodings import linear_to_srgb
from respectra.optics.resampling import DEFAULT_WAVELENGTHS

_MOST_PANELS = 36
_PANEL_PIXELS, _PREVIEW_PIXELS = 360, 900
# True colour needs bands from the blue to the red, and close enough to follow the eye's curves.
_BLUE, _RED, _WIDEST_GAP = 450, 650, 105
_FLAGS = {
    "clipped": ("clipped", "#d55e00"),
    "too_dark": ("too dark", "#0072b2"),
    "unfamiliar": ("unfamiliar colour", "#f0e442"),
    "unreachable": ("no spectrum has this colour", "#cc79a7"),
}


def to_srgb8(linear: Array) -> Array:
    return np.rint(255 * linear_to_srgb(np.clip(np.nan_to_num(linear), 0, 1))).astype(np.uint8)


def save_picture(path: Path, pixels: Array) -> None:
    from PIL import Image

    lossy = path.suffix.lower() in (".jpg", ".jpeg", ".webp")
    with replacing(path) as temporary:
        options: dict[str, Any] = {"quality": 95, "subsampling": 0} if lossy else {}
        Image.fromarray(pixels).save(
            temporary, Image.registered_extensions()[path.suffix.lower()], **options
        )


def save_figure(path: Path, figure: Any) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=130)


def _every(cube: Cube, longest: int) -> tuple[slice, slice]:
    """Slices that thin a cube until its longer side has at most `longest` pixels."""
    step = math.ceil(max(cube.shape[:2]) / longest)
    return slice(0, cube.shape[0], step), slice(0, cube.shape[1], step)


def _shows_colour(cube: Cube) -> bool:
    if (
        cube.wavelengths is None
        or not cube.wavelengths.min() <= _BLUE < _RED <= cube.wavelengths.max()
    ):
        return False
    return np.diff(np.unique(cube.wavelengths.clip(_BLUE, _RED))).max() <= _WIDEST_GAP


def true_colour(cube: Cube, light: Any = None) -> Array:
    """The cube as (rows, columns, 3) uint8 sRGB, seen by the CIE 1931 observer.

    Reflectance is lit and white-balanced, with white at 1. Anything else is exposed so that a few
    highlights clip.
    """
    if cube.wavelengths is None or not _shows_colour(cube):
        raise ValueError(
            f"true colour needs stated wavelengths all the way from {_BLUE} to {_RED} nm; "
            "use --montage, or give them with --cube-wavelengths"
        )
    low, high = cube.wavelengths.min(), cube.wavelengths.max()
    grid = DEFAULT_WAVELENGTHS[(low <= DEFAULT_WAVELENGTHS) & (high >= DEFAULT_WAVELENGTHS)]
    camera = bare_camera("srgb").resample(grid)
    if cube.quantity != "radiance":
        camera = lit_camera(camera, light or "D65", 1.0)
    elif light is not None:
        raise ValueError("a cube of radiance already includes its light; leave out --illuminant")
    cube = cube.resample(grid)
    gain = 1.0
    if cube.quantity != "reflectance":
        gain = 1 / _limits(camera.observe(visible_values(cube, _every(cube, _PANEL_PIXELS))))[1]
    pixels = np.empty((*cube.shape[:2], 3), np.uint8)
    for rows in lazy.row_slices(cube.data):
        pixels[rows] = to_srgb8(gain * camera.observe(visible_values(cube, (rows, slice(None)))))
    return pixels


def _limits(values: Array) -> tuple[float, float]:
    """A range to display, from 0 or below, that a few hot pixels do not stretch."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, (0.5, 99.5)) if finite.size else (0, 1)
    low = min(float(low), 0.0)
    return low, float(high) if high > low else low + 1


def _preview(viewed: Viewed) -> Array:
    """A small picture to point at: true colour, or else the mean of the bands."""
    cube = viewed.cube
    values = visible_values(
        cube, _every(cube, _PREVIEW_PIXELS if cube.shape[2] < 64 else _PANEL_PIXELS)
    )
    if _shows_colour(cube):
        return true_colour(Cube(values, cube.wavelengths, cube.quantity), viewed.light)
    mean = values.mean(axis=2, keepdims=True)
    return to_srgb8(np.repeat(mean / _limits(mean)[1], 3, axis=2))


def _figure(width: float, height: float, title: str) -> Any:
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def _aspect(cube: Cube) -> float:
    """Height over width of a panel. Line scans and lists of spectra are stretched to be seen."""
    return min(max(cube.shape[0] / cube.shape[1], 0.25), 2)


def _show(axes: Any, cube: Cube, image: Array, title: str | None = None, **options: Any) -> Any:
    rows, columns, _ = cube.shape
    axes.set(box_aspect=_aspect(cube), xticks=[], yticks=[])
    axes.set_title(title, fontsize=10, pad=3)
    return axes.imshow(
        image, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), aspect="auto", **options
    )


def montage(viewed: Viewed, wanted: list[float] | None) -> Any:
    cube = viewed.cube
    bands = _nearest_bands(cube, wanted)
    window = _every(cube, max(_PANEL_PIXELS, _PREVIEW_PIXELS // len(bands)))
    values = visible_values(cube, window)[..., bands]
    fewest = min(len(bands), math.ceil(math.sqrt(1.5 * len(bands) * _aspect(cube))))
    across = min(range(fewest, fewest + 3), key=lambda count: -len(bands) % count)
    down, side = math.ceil(len(bands) / across), min(4, 12 / across)
    figure = _figure(across * side + 1, down * (side * _aspect(cube) + 0.25) + 0.45, viewed.name)
    panels = figure.subplots(down, across, squeeze=False).ravel()
    low, high = _limits(values)
    for axes, band, plane in zip(panels, bands, values.transpose(2, 0, 1), strict=False):
        title = (
            f"band {band + 1}" if cube.wavelengths is None else f"{cube.wavelengths[band]:.4g} nm"
        )
        shown = _show(axes, cube, plane, title, cmap="gray", vmin=low, vmax=high)
    for axes in panels[len(bands) :]:
        axes.set_axis_off()
    figure.colorbar(
        shown, ax=panels, label=cube.quantity or "value", aspect=10 + 6 * down, pad=0.015
    )
    return figure


def _nearest_bands(cube: Cube, wanted: list[float] | None) -> list[int]:
    count, grid = cube.shape[2], cube.wavelengths
    if wanted is None:
        return np.linspace(0, count - 1, min(count, _MOST_PANELS)).round().astype(int).tolist()
    if grid is None or min(wanted) < grid.min() or max(wanted) > grid.max():
        known = "no stated wavelengths" if grid is None else f"{grid.min():g}-{grid.max():g} nm"
        raise ValueError(f"the cube has {known}; choose --bands among them, or use --montage")
    bands = list(dict.fromkeys(int(np.abs(grid - wavelength).argmin()) for wavelength in wanted))
    if len(bands) > 4 * _MOST_PANELS:
        raise ValueError(f"a montage shows at most {4 * _MOST_PANELS} bands; choose fewer")
    return bands


def spectra(viewed: Viewed, shown: list[Spectrum]) -> Any:
    from matplotlib.patches import Rectangle
    from matplotlib.patheffects import withStroke

    cube = viewed.cube
    figure = _figure(11, 4.4, viewed.name)
    picture, plot = figure.subplots(1, 2, width_ratios=(4, 5))
    _show(picture, cube, _preview(viewed))
    grid = np.arange(1, cube.shape[2] + 1) if cube.wavelengths is None else cube.wavelengths
    for spectrum in shown:
        x, y, width, height = spectrum.region
        label = f"{x}, {y}" + (f" ({width} x {height})" if width * height > 1 else "")
        [line] = plot.plot(grid, spectrum.mean, label=label, marker="o" if len(grid) < 12 else "")
        colour, outline = line.get_color(), [withStroke(linewidth=4, foreground="white")]
        if width * height > 1:
            corner = (x - 0.5, y - 0.5)
            mark = Rectangle(corner, width, height, fill=False, color=colour, path_effects=outline)
            picture.add_patch(mark)
        else:
            picture.plot(x, y, "+", color=colour, markersize=12, mew=2, path_effects=outline)
        if spectrum.interval is not None:
            plot.fill_between(grid, *spectrum.interval, color=colour, alpha=0.18, linewidth=0)
        elif spectrum.spread is not None:
            ends = spectrum.mean - spectrum.spread, spectrum.mean + spectrum.spread
            plot.fill_between(grid, *ends, color=colour, alpha=0.18, linewidth=0)
    if shown[0].interval is not None or any(spectrum.spread is not None for spectrum in shown):
        shading = "90% interval" if shown[0].interval else "standard deviation over the region"
        plot.set_title(f"shaded: {shading}", fontsize=9, loc="right")
    plot.set_xlabel("band" if cube.wavelengths is None else "wavelength (nm)")
    plot.set_ylabel(cube.quantity or "value")
    plot.set_ylim(bottom=min(0, *(np.nanmin(spectrum.mean) for spectrum in shown)))
    plot.margins(x=0)
    plot.grid(alpha=0.3)
    plot.legend(title="x, y", frameon=False)
    return figure


def uncertainty(viewed: Viewed) -> Any:
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    cube = viewed.cube
    field = viewed.uncertainty(*_every(cube, _PREVIEW_PIXELS))
    figure = _figure(14, 4.2 * _aspect(cube) + 1.4, viewed.name)
    picture, widths, flags = figure.subplots(1, 3)
    preview = _preview(viewed)
    _show(picture, cube, preview, "reconstruction")
    width = (field("upper") - field("lower")).mean(axis=2)
    shown = _show(
        widths, cube, width, "mean width of the 90% interval", vmin=0, vmax=_limits(width)[1]
    )
    bar = widths.inset_axes((0, -0.07, 1, 0.04))
    figure.colorbar(shown, bar, orientation="horizontal")
    marks, keys = np.zeros((*width.shape, 4)), []
    for name, (label, colour) in _FLAGS.items():
        marks[field(name)] = (*to_rgb(colour), 1)
        keys.append(Patch(color=colour, label=f"{label}: {field(name).mean():.2%}"))
    _show(flags, cube, preview.mean(axis=2), cmap="gray", vmin=-255, vmax=300)
    _show(flags, cube, marks, "pixels not to trust")
    flags.legend(
        handles=keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=9,
    )
    return figure
