import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import respectra as rs
from respectra.io import find_cubes
from tests.support.files import GRID, cube, refused

COUNTS = (cube() * 65535).astype(np.uint16)
CAVE_NAMES = [f"toy_ms_{band:02}.png" for band in range(1, 32)]


def save_bands(folder, names):
    folder.mkdir(parents=True)
    for band, name in enumerate(names):
        (folder / name).write_bytes(imagecodecs.png_encode(COUNTS[..., band].copy()))
    return folder


@pytest.mark.parametrize("inner", ["toy_ms", "toy_ms/toy_ms", "toy_ms/toy_ms/toy_ms"])
def test_cave(tmp_path, inner):
    folder = save_bands(tmp_path / inner, CAVE_NAMES)
    Image.new("RGB", (7, 5)).save(folder / "toy_RGB.bmp")
    (folder / "Thumbs.db").touch()
    (folder / "._toy_ms_01.png").touch()
    read = rs.read_cube(tmp_path / "toy_ms")
    assert_allclose(read.data, COUNTS / 65535, rtol=1e-6)
    assert_array_equal(read.wavelengths, GRID)
    assert read.quantity == "reflectance"
    assert find_cubes(tmp_path) == [tmp_path / "toy_ms"]


def test_each_file_is_scaled_by_its_own_depth(tmp_path):
    folder = save_bands(tmp_path / "toy_ms", CAVE_NAMES)
    Image.new("RGBA", (7, 5), (51, 51, 51, 255)).save(folder / CAVE_NAMES[4])
    assert_allclose(rs.read_cube(folder).data[0, 0, 3:5], [COUNTS[0, 0, 3] / 65535, 0.2], rtol=1e-6)


def test_numbers_sort_as_numbers_and_imply_no_wavelengths(tmp_path):
    read = rs.read_cube(save_bands(tmp_path / "scan", [f"b{band}.png" for band in range(31)]))
    assert_allclose(read.data, COUNTS / 65535, rtol=1e-6)
    assert read.wavelengths is None


@pytest.mark.parametrize("pattern", ["scan_{:.0f}nm.png", "{:.0f}.png"])
def test_names_that_are_wavelengths(tmp_path, pattern):
    folder = save_bands(tmp_path / "scan", map(pattern.format, GRID))
    assert_array_equal(rs.read_cube(folder).wavelengths, GRID)


@pytest.mark.parametrize(("lost", "cause"), [(0, "1 is missing"), (9, "10 is"), (30, "has 30")])
def test_a_missing_band_is_named(tmp_path, lost, cause):
    folder = save_bands(tmp_path / "toy_ms", CAVE_NAMES)
    (folder / CAVE_NAMES[lost]).unlink()
    with refused(cause):
        rs.read_cube(folder)


@pytest.mark.parametrize(
    ("size", "colour", "cause"), [((7, 5), (9, 9, 0), "colour image"), ((5, 7), 0, "toy_ms_03")]
)
def test_a_wrong_band_is_named(tmp_path, size, colour, cause):
    folder = save_bands(tmp_path / "toy_ms", CAVE_NAMES)
    Image.new("RGB", size, colour).save(folder / CAVE_NAMES[2])
    with refused(cause):
        rs.read_cube(folder)


def test_written_bands_are_plain_16_bit_images(tmp_path):
    rs.write_cube(tmp_path / "bands", cube(), GRID)
    levels = np.asarray(Image.open(tmp_path / "bands/band_02.png"))
    assert_allclose(levels, cube()[..., 1] * 65535, atol=0.51)


def test_values_beyond_one_are_not_clipped(tmp_path):
    rs.write_cube(tmp_path / "bands", 9 * cube() - 1, GRID)
    assert_allclose(rs.read_cube(tmp_path / "bands").data, 9 * cube() - 1, atol=1e-4)
    with pytest.raises(ValueError, match="NaN"):
        rs.write_cube(tmp_path / "bands", np.nan * cube())
