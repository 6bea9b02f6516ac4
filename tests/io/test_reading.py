import h5py
import numpy as np
import pytest
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import respectra as rs
from respectra.io import find_cubes, limits
from respectra.io.lazy import LazyArray
from tests.support.files import GRID, cube, refused, save_envi, save_mat73


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def save_zarr(path, **arrays):
    zarr.save_group(path, **arrays)


CONTAINERS = {
    "a.npz": np.savez,
    "b.npz": np.savez_compressed,
    "a.h5": save_hdf5,
    "a.zarr": save_zarr,
}


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize(
    ("arrays", "wavelengths"),
    [
        ({"cube": cube(), "bands": GRID, "noise": 0 * cube()}, GRID),
        ({"hsi": cube(), "labels": np.ones((5, 7))}, None),
        ({"hsi": cube().transpose(2, 0, 1), "wavelengths": GRID}, GRID),
        ({"hsi": np.asfortranarray(cube()), "wl": (GRID / 1000).astype(np.float32)}, GRID),
        ({"cube": cube(), "bands": np.arange(31)}, None),
    ],
)
def test_named_arrays(tmp_path, name, arrays, wavelengths):
    CONTAINERS[name](tmp_path / name, **arrays)
    read = rs.read_cube(tmp_path / name)
    assert_array_equal(read.data, cube(), strict=True)
    assert_array_equal(read.wavelengths, wavelengths)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, ">u2"])
def test_unsigned_numpy_is_scaled_by_its_maximum(tmp_path, dtype):
    counts = (cube() * np.iinfo(dtype).max).astype(dtype)
    np.save(tmp_path / "a.npy", counts)
    assert_allclose(rs.read_cube(tmp_path / "a.npy").data, counts / np.iinfo(dtype).max, rtol=1e-6)


@pytest.mark.parametrize("shape", [(31, 5, 7), (8, 40, 50)])
def test_unlabelled_bands_first_is_not_guessed(tmp_path, shape):
    path = tmp_path / "a.npy"
    np.save(path, cube(*shape))
    with refused("band_axis="):
        rs.read_cube(path)
    expected = cube(*shape).transpose(1, 2, 0)
    assert_array_equal(rs.read_cube(path, band_axis=0).data, expected)
    assert_array_equal(rs.read_cube(path, wavelengths=GRID[: shape[0]]).data, expected)


def test_hdf5_groups_and_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["site/Reflectance"] = counts = (cube() * 1000).astype(np.int16)
        file["site/Reflectance"].attrs.update(wavelength=GRID, scale_factor=1e-3)
    read = rs.read_cube(tmp_path / "a.h5")
    assert_allclose(read.data, counts / 1000, rtol=1e-6)
    assert_array_equal(read.wavelengths, GRID)
    assert read.quantity == "reflectance"


@pytest.mark.parametrize("version", [2, 3])
def test_xarray_names_the_band_axis(tmp_path, version):
    values = cube(31, 5, 31)
    array = xarray.DataArray(values, {"wavelength": GRID}, ("wavelength", "y", "x"), "scene")
    array.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False)
    assert_array_equal(rs.read_cube(tmp_path / "a.zarr").data, values.transpose(1, 2, 0))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"cube": cube(), "bands": GRID[:30]}, "31 bands but 30 wavelengths"),
        ({"cube": cube(), "bands": GRID, "wavelengths": GRID + 20}, "disagree"),
        ({"x": np.ones((5, 7))}, "no three-dimensional array"),
        ({"cube": np.ones((2, 2, 2, 2))}, "shape"),
        ({"cube": np.array([[[{}]]])}, "no NumPy arrays"),
    ],
)
def test_wrong_contents_name_the_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with refused(cause):
        rs.read_cube(tmp_path / "a.npz")


def test_other_files_are_refused(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[[{}]]]))
    Image.new("RGB", (7, 5)).save(tmp_path / "scene.jpg")
    save_envi(tmp_path / "scene.hdr", cube())
    (tmp_path / "empty.mat").touch()
    causes = {"pickled.npy": "pickled", "scene.jpg": "not a spectral cube", "empty.mat": "empty"}
    for name, cause in causes.items():
        with refused(f"{name}: .*{cause}"):
            rs.read_cube(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        rs.read_cube(tmp_path / "absent.hdr")


@pytest.mark.parametrize(
    "name", ["a.hdr", "a.npy", "a.npz", "a.mat", "a.tif", "a.h5", "a.zarr", "a", "packed", "icvl"]
)
def test_large_cubes_stay_on_disk(tmp_path, name, monkeypatch):
    path, expected = tmp_path / name, cube()
    if name == "packed":
        np.savez_compressed(path := tmp_path / "a.npz", cube=cube())
    elif name == "icvl":
        save_mat73(path, rad=4095 * cube()[::-1].transpose(2, 0, 1), bands=GRID)
    else:
        rs.write_cube(path, cube(), GRID)
    monkeypatch.setattr(limits, "EAGER_BYTES", 2000)
    data = rs.read_cube(path).data
    assert isinstance(data, LazyArray | np.memmap)
    assert_allclose(data[1:4:2, -2, ::-3], expected[1:4:2, -2, ::-3], atol=1e-5)
    assert_allclose(np.asarray(data), expected, atol=1e-5)


def test_a_small_cube_is_its_own_copy(tmp_path):
    np.save(tmp_path / "a.npy", cube())
    data = rs.read_cube(tmp_path / "a.npy").data
    np.save(tmp_path / "a.npy", 0 * cube())
    data += 1
    assert type(data) is np.ndarray
    assert_array_equal(data, cube() + 1)


def test_finding_cubes(tmp_path):
    with refused("no cubes"):
        find_cubes(tmp_path)
    names = ["a.hdr", "b", "c.zarr", "d_1.tif", "d_2.tif", "e.MAT"]
    for name in names:
        rs.write_cube(tmp_path / name, cube(), GRID)
    Image.new("RGB", (7, 5)).save(tmp_path / "preview.tif")
    (tmp_path / "._e.mat").touch()
    (tmp_path / "photos").mkdir()
    for number in (1, 2):
        Image.new("RGB", (7, 5), "red").save(tmp_path / f"photos/{number}.png")
    assert [path.name for path in find_cubes(tmp_path)] == names
    for name in names:
        assert find_cubes(tmp_path / name) == [tmp_path / name]
