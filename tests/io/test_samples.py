"""Files that other people's instruments and programs wrote."""

import numpy as np
import pytest
import spectral
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat

import respectra as rs
from respectra.io import find_cubes
from tests.support.files import GRID, refused


def test_envi_without_a_byte_order(data_dir):
    cube = rs.read_cube(data_dir / "formats/corn-kernel-hyperspectral.hdr")
    stored = np.fromfile(data_dir / "formats/corn-kernel-hyperspectral.raw", "<u2")
    assert_array_equal(cube.data, stored.reshape(31, 580, 43).transpose(0, 2, 1))
    assert_array_equal(cube.wavelengths[[0, -1]], [366.551, 1048.421])


@pytest.mark.filterwarnings("ignore:Parameters with non-lowercase")
def test_envi_from_a_specim_camera(data_dir):
    path = data_dir / "formats/Radiometric_8x2_1x1.hdr"
    cube, theirs = rs.read_cube(path), spectral.open_image(str(path))
    assert_array_equal(cube.data, theirs[:, :, :])
    assert_array_equal(cube.wavelengths, theirs.bands.centers)


def test_cave(data_dir):
    cube = rs.read_cube(data_dir / "formats/watercolors_ms")
    band = np.asarray(Image.open(data_dir / "formats/watercolors_ms/watercolors_ms_12.png"))
    assert_allclose(cube.data[..., 11], band[..., 0] / 255, rtol=1e-6)
    assert_array_equal(cube.wavelengths, GRID)
    path = find_cubes(data_dir / "cave")[0]
    assert_allclose(rs.read_cube(path).data, np.load(path)["cube"] / 65535, rtol=1e-6)


def test_nus(data_dir):
    path = find_cubes(data_dir / "nus/train")[0]
    cube, stored = rs.read_cube(path), loadmat(path)
    assert_array_equal(cube.data[:, 0], stored["tensor"])
    assert_array_equal(cube.illumination, stored["illumination"][0])


def test_ntire_jpeg(data_dir):
    path = data_dir / "formats/ARAD_1K_0912.jpg"
    assert_allclose(rs.read_image(path, encoding="linear") * 255, Image.open(path), atol=1.01)


def test_dng_in_camera_space_matches_its_mosaic(data_dir):
    import rawpy

    path = data_dir / "formats/colorchart.dng"
    with rawpy.imread(str(path)) as raw:
        levels = (raw.raw_image_visible - 2056.0).clip(0) / (15000 - 2056)
        means = [levels[raw.raw_colors_visible == colour].mean() for colour in range(3)]
    image = rs.read_image(path, space="camera")
    assert image.shape == (1156, 1734, 3)
    assert_allclose(image.mean(axis=(0, 1), dtype=float), means, rtol=0.02)


def test_every_camera_peaks_in_red_green_and_blue(data_dir):
    folder = data_dir / "cameras"
    paths = [path for path in folder.rglob("*.*") if path.suffix != ".txt"]
    names = (folder / "camspec_database.txt").read_text().splitlines()[::4]
    cameras = [rs.read_camera(folder / "camspec_database.txt", name) for name in names]
    assert [camera.name for camera in cameras] == names
    assert (len(names), len(paths)) == (28, 57)
    for camera in cameras + [rs.read_camera(path) for path in paths]:
        red, green, blue = camera.wavelengths[camera.sensitivities.argmax(axis=0)]
        assert blue < 500 < green < 570 < red, camera


def test_cameras_agree_across_formats(data_dir):
    def read(name, *arguments):
        return rs.read_camera(data_dir / "cameras" / name, *arguments).sensitivities

    assert_array_equal(read("cie_1964_w_gain.mat"), read("cie_1964_w_gain.npz"))
    text = read("camspec_database.txt", "Canon 1D Mark III")
    assert_allclose(read("Canon_1D_Mark_III.mat"), text, atol=1e-6)
    _, red, first, second, blue = np.loadtxt(
        data_dir / "cameras/RGB_Camera_QE.csv", delimiter=",", skiprows=1, unpack=True
    )
    assert_allclose(read("RGB_Camera_QE.csv").T, [red, (first + second) / 2, blue])


def test_charts_and_daylights(data_dir):
    shapes = {"rawtoaces_190.json": (190, 81), "Objects_Vhrel.mat": (170, 31)}
    for name, shape in shapes.items():
        assert rs.read_chart(data_dir / "reflectances" / name).reflectances.shape == shape
    path = data_dir / "illuminants/Granada_daylight_2600_81.mat"
    with refused("no wavelengths"):
        rs.read_illuminant(path, 7)
    _, power = rs.read_illuminant(path, 7, wavelengths=range(380, 781, 5))
    assert_array_equal(power, loadmat(path)["final"][:, 7])
