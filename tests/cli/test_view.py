import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import respectra as rs
from respectra.cli import pictures
from respectra.cli.viewed import Region, Viewed
from tests.support.files import GRID, cube


def table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


@pytest.mark.parametrize("source", ["cube.hdr", "photo.png"])
def test_true_colour_gives_back_the_photo(terminal, pixels, source):
    terminal.succeeds("reconstruct photo.png -o cube.hdr")
    terminal.succeeds(f"view {source} -o colour.png")
    assert_allclose(Image.open("colour.png"), pixels.astype(int), atol=1)


def test_counts_on_another_grid_are_exposed_to_be_seen():
    counts = np.full((4, 5, 90), 3000.0) * np.linspace(0.2, 1, 5)[:, None]
    shown = pictures.true_colour(rs.Cube(counts, np.linspace(420, 1000, 90)))
    assert_allclose(shown[0, [0, -1]], [[124] * 3, [255] * 3], atol=1)


def test_spectra_as_csv(terminal):
    values = cube()
    values[2, 3] = np.nan
    rs.write_cube("cube.hdr", values, GRID)
    text = terminal.succeeds("view cube.hdr --pixel 6,1 --region 2,1,3,4")
    assert_allclose(table(text)["wavelength_nm"], GRID)
    assert_allclose(table(text)["x6_y1"], values[1, 6], rtol=1e-6)
    assert_allclose(table(text)["x2_y1_3x4"], np.nanmean(values[1:, 2:5], (0, 1)), rtol=1e-5)
    assert_allclose(table(text)["x2_y1_3x4_std"], np.nanstd(values[1:, 2:5], (0, 1)), rtol=1e-5)
    terminal.succeeds("view cube.hdr --pixel 6,1 --region 2,1,3,4 -o spectra.csv")
    assert Path("spectra.csv").read_text() == text
    terminal.fails("view cube.hdr --pixel 3,2", "no valid pixel")


def test_masked_pixels_are_left_out():
    mask = cube()[..., 0] > 0.5
    spectrum = Viewed("", rs.Cube(cube(), mask=mask)).spectrum(Region(0, 0, 7, 5), False)
    assert_allclose(spectrum.mean, cube()[mask].mean(axis=0), rtol=1e-5)


def test_a_pixels_interval(terminal, pixels):
    columns = table(terminal.succeeds("view photo.png --uncertainty --pixel 6,1"))
    _, expected = rs.reconstruct(pixels[1, 6], return_uncertainty=True)
    assert_allclose(columns["x6_y1_lower"], expected.lower, rtol=1e-5)
    assert_allclose(columns["x6_y1_upper"], expected.upper, rtol=1e-5)


def test_a_montage_labels_each_band():
    figure = pictures.montage(Viewed("", rs.Cube(cube(), GRID)), [452, 700])
    assert [axes.get_title() for axes in figure.axes[:2]] == ["450 nm", "700 nm"]
    assert_allclose(figure.axes[0].images[0].get_array(), cube()[..., 5])


@pytest.mark.parametrize(
    "words",
    ["$_$.npy --montage", "$_$.npy --pixel 1,2 --region 0,0,3,3", "photo.png --uncertainty"],
)
def test_figures_are_drawn(terminal, pixels, words):
    np.save("$_$.npy", cube(bands=4))
    terminal.succeeds(f"view {words} -o figure.png")
    assert np.std(Image.open("figure.png")) > 20


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "add -o"),
        ("-o a.png", "--cube-wavelengths"),
        ("-o a.csv", "add --pixel"),
        ("-o photo.png", "--force"),
        ("--pixel 7,0", "X is 0 to 6"),
        ("--bands 500 -o a.png", "no stated wavelengths"),
        ("--uncertainty -o a.png", "give the photo"),
    ],
)
def test_errors(terminal, pixels, words, cause):
    np.save("cube.npy", cube())
    terminal.fails(f"view cube.npy {words}", cause)
