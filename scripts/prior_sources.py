"""The measured reflectances behind the bundled prior, and the charts that are kept out of it.

Files are read from the `reflectances` folder under RESPECTRA_DATA; docs/cameras.md credits them.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import respectra as rs
from respectra.optics.illuminants import colour_science
from respectra.optics.resampling import DEFAULT_WAVELENGTHS, resampling_matrix

KNOTS = np.arange(360.0, 1001, 10)
# The USGS library ends with this many plants.
_PLANTS = 17
# Two measurements of one chart's patch differ by less than this share of its mean.
_SAME_PATCH = 0.08


@dataclass(frozen=True)
class Source:
    """(n, knots) reflectances, NaN where they were not measured, and their share of the prior."""

    name: str
    share: float
    reflectances: np.ndarray


def data_folder():
    folder = os.environ.get("RESPECTRA_DATA")
    if not folder or not (Path(folder) / "reflectances").is_dir():
        raise SystemExit("set RESPECTRA_DATA to the folder of measured data")
    return Path(folder)


def sources():
    """The shares favour collections of everyday things over those of one kind of material."""
    colour = colour_science()
    fidelity = colour.quality.cfi2017.load_TCS_CIE2017(colour.SpectralShape(380, 780, 5))
    wavelengths, library = _usgs()
    listed = [
        ("Vrhel objects", 0.30, *_file("Objects_Vhrel.mat")),
        ("CIE 224 samples", 0.20, fidelity.wavelengths, fidelity.values.T),
        ("rawtoaces patches", 0.25, *_file("rawtoaces_190.json")),
        ("Vrhel paints", 0.10, *_file("DupontPaintChip_Vhrel.mat")),
        ("CIE 13 samples", 0.02, *_table(colour.quality.SDS_TCS["CIE 1995"])),
        ("NIST CQS samples", 0.02, *_table(colour.quality.SDS_VS["NIST CQS 9.0"])),
        ("skin", 0.03, *_file("HyspexSkinReflectance.mat")),
        ("USGS plants", 0.04, wavelengths, library[-_PLANTS:]),
        ("USGS minerals", 0.04, wavelengths, library[:-_PLANTS]),
    ]
    patches = np.vstack(list(charts().values()))
    return [
        Source(name, share, _without(patches, _on_knots(grid, values)))
        for name, share, grid, values in listed
    ]


def charts():
    """(patches, 31) reflectances by name. Nothing is fitted to them or chosen by them."""
    checkers = colour_science().SDS_COLOURCHECKERS
    listed = {
        "ColorChecker": _table(checkers["BabelColor Average"]),
        "PMC": _table(checkers["PMC"]),
        "Munsell": _file("MunsellSamples_Vhrel.mat"),
    }
    return {
        name: values @ resampling_matrix(grid, DEFAULT_WAVELENGTHS)
        for name, (grid, values) in listed.items()
    }


def _file(name):
    chart = rs.read_chart(data_folder() / "reflectances" / name)
    return chart.wavelengths, chart.reflectances


def _table(distributions):
    curves = list(distributions.values())
    return curves[0].wavelengths, np.array([curve.values for curve in curves])


def _usgs():
    table = loadmat(data_folder() / "reflectances" / "USGS_1995_Library.mat")["datalib"]
    wavelengths = 1000 * table[:, 0]
    # Two spectrometers overlap near 680 nm; keep the first until it ends.
    rising = wavelengths >= np.maximum.accumulate(wavelengths)
    kept = rising & (wavelengths < KNOTS[-1] + 20)
    return wavelengths[kept], table[kept, 3:].T


def _on_knots(wavelengths, values):
    measured = (wavelengths[0] <= KNOTS) & (wavelengths[-1] >= KNOTS)
    result = np.full((len(values), len(KNOTS)), np.nan)
    result[:, measured] = values @ resampling_matrix(wavelengths, KNOTS[measured])
    return result


def _without(patches, reflectances):
    """Leave out whatever might be another measurement of a chart's patch."""
    visible = reflectances[:, np.isin(KNOTS, DEFAULT_WAVELENGTHS)]
    gaps = np.sqrt(np.nanmean((visible[:, None] - patches) ** 2, axis=2)) / patches.mean(axis=1)
    return reflectances[gaps.min(axis=1) > _SAME_PATCH]
