"""The report's pictures, as PNG bytes."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_MAPS_ACROSS = 5
# Heights in points at which a label is tried, until it covers no other.
_LABEL_LIFTS = (3, -9, 12, -18, 21, -27)


def error_maps(examples: Sequence[Mapping[str, Any]]) -> bytes:
    """The scene, with the pixels whose spectra are drawn, and each method's MRAE on one scale."""
    across = min(_MAPS_ACROSS, len(examples) + 1)
    down = math.ceil((len(examples) + 1) / across)
    figure = _figure(2 * across + 0.8, 2.15 * down)
    panels = figure.subplots(down, across, squeeze=False).ravel()
    for panel in panels:
        panel.set_axis_off()
    first = examples[0]
    panels[0].imshow(np.clip(first["brightness"], 0, 1) ** (1 / 2.2), cmap="gray")
    panels[0].set_title("Brightness", fontsize=9)
    for number, (row, column) in enumerate(np.divide(first["pixels"], first["step"]), 1):
        panels[0].plot(column, row, "o", color="yellow", markerfacecolor="none")
        panels[0].annotate(
            str(number), (column, row), (5, 3), "data", "offset points", color="yellow"
        )
    maps = 100 * np.array([example["errors"] for example in examples])
    finite = maps[np.isfinite(maps)]
    top = np.percentile(finite, 97) if finite.any() else 1
    for panel, example, errors in zip(panels[1:], examples, maps, strict=False):
        image = panel.imshow(errors, cmap="magma", vmin=0, vmax=top)
        panel.set_title(example["method"][:32], fontsize=9, parse_math=False)
    figure.colorbar(image, ax=panels, label="MRAE %", extend="max", shrink=0.85)
    return _png(figure)


def spectra(examples: Sequence[Mapping[str, Any]]) -> bytes:
    """A few true spectra, and each method's estimates of them."""
    figure, first = _figure(10.8, 3.6), examples[0]
    for at, panel in enumerate(figure.subplots(1, len(first["truth"]))):
        lines = panel.plot(first["wavelengths"], first["truth"][at], "k", linewidth=2.5)
        for example in examples:
            lines += panel.plot(example["wavelengths"], example["estimate"][at], linewidth=1.2)
        row, column = first["pixels"][at]
        panel.set_title(f"{at + 1}: row {row}, column {column}", fontsize=9)
        panel.set_xlabel("Wavelength, nm")
    labels = ["Truth", *(example["method"] for example in examples)]
    legend = figure.legend(lines, [""] * len(lines), loc="outside lower center", ncols=5)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, fontsize=9)
    return _png(figure)


def accuracy_against_speed(points: Mapping[str, tuple[float, float]]) -> bytes:
    """Each method at its (milliseconds a megapixel, MRAE %), labelled where there is room."""
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = _figure(10.8, 5)
    panel = figure.subplots()
    panel.scatter(*np.transpose(list(points.values())), zorder=3)
    panel.set(xscale="log", xlabel="Prediction, ms a megapixel", ylabel="MRAE %")
    panel.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    panel.xaxis.set_major_formatter("{x:g}")
    panel.margins(0.12)
    panel.grid(alpha=0.3, which="both")
    figure.draw_without_rendering()
    taken: list[Any] = []
    for label, point in points.items():
        text = panel.annotate(label, point, (5, 0), "data", "offset points", parse_math=False)
        text.set(fontsize=8, in_layout=False)
        for lift in _LABEL_LIFTS:
            text.set_position((5, lift))
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())
    return _png(figure)


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=110, layout="constrained")


def _png(figure: Any) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # A label may use letters that the font lacks. The tables show them.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(file, format="png")
    return file.getvalue()
