import struct

import h5py
import hdf5storage
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

import respectra as rs
from respectra.io.formats import matlab
from tests.support.files import GRID, cube, refused, save_mat73


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.mat"


def test_icvl(path):
    rad = np.rint(4095 * cube(dtype=np.float64)).transpose(2, 0, 1)
    read = rs.read_cube(save_mat73(path, rad=rad, bands=GRID[:, None], rgb=np.ones((3, 7, 5))))
    assert_allclose(read.data, rad.transpose(1, 2, 0)[::-1] / 4095)
    assert_array_equal(read.wavelengths, GRID)
    assert read.quantity == "radiance"


@pytest.mark.parametrize("compressed", [False, True])
def test_ntire_2020(path, compressed):
    savemat(path, {"cube": cube(), "bands": GRID.astype(np.uint16)}, do_compression=compressed)
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube())
    assert_array_equal(read.wavelengths, GRID)


@pytest.mark.parametrize("size", [(5, 7), (31, 7), (5, 31), (31, 31)])
def test_ntire_2022(path, size):
    save_mat73(path, cube=cube(*size).T, bands=GRID[:, None], norm_factor=[[2.5]])
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube(*size))
    assert read.metadata["norm_factor"] == 2.5


def test_harvard_starts_at_420_and_has_a_mask(path):
    labels = np.ones((5, 7))
    labels[1, 2] = 0
    savemat(path, {"ref": cube(), "lbl": labels})
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube())
    assert_array_equal(read.wavelengths, GRID + 20)
    assert_array_equal(read.mask, labels != 0)
    with pytest.raises(ValueError, match="covers 420-720 nm"):
        read.resample(GRID)


@pytest.mark.parametrize("shape", [(35, 31), (5, 7, 31)])
def test_nus(path, shape):
    savemat(path, {"tensor": cube().reshape(shape), "illumination": GRID / 700})
    read = rs.read_cube(path)
    assert_array_equal(read.data.reshape(5, 7, 31), cube())
    assert_array_equal(read.wavelengths, GRID)
    assert_array_equal(read.illumination, GRID / 700)
    assert_array_equal(rs.read_illuminant(path), (GRID, GRID / 700))


def test_any_unambiguous_name(path):
    savemat(path, {"paviaU": cube(), "preview": cube(bands=3), "truth": np.ones((5, 7))})
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube())
    assert read.wavelengths is None
    savemat(path, {"scan": {"hsi": cube(), "Wavelength": GRID / 1000, "note": "x"}})
    assert_array_equal(rs.read_cube(path).wavelengths, GRID)


@pytest.mark.parametrize("order", "<>")
def test_whole_doubles_stored_as_bytes_in_either_byte_order(path, order):
    values = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    layout = f"{order}4I5I4xI4s2I"
    body = struct.pack(layout, 6, 8, 6, 0, 5, 12, 2, 3, 4, 1 + (3 << 16), b"hsi", 2, 24)
    header = b"MATLAB 5.0".ljust(124) + struct.pack(f"{order}2H2I", 256, 0x4D49, 14, len(body) + 24)
    path.write_bytes(header + body + values.tobytes("F"))
    assert_array_equal(loadmat(path)["hsi"], values)
    assert_array_equal(rs.read_cube(path).data, values.astype(np.float64), strict=True)


def test_a_compressed_cube_of_many_pieces_beside_other_kinds_of_variable(path):
    others = {"cells": np.array([1, "a"], object), "none": [], "lines": ["ab", "cd"], "on": True}
    values = np.round(cube(150, 160), 2)
    savemat(path, {**others, "scene": values}, do_compression=True)
    assert_array_equal(rs.read_cube(path).data, values)
    path.write_bytes(path.read_bytes()[:-1] + b"\0")
    with refused("damaged"):
        rs.read_cube(path)


def test_several_cubes_need_a_name(path):
    savemat(path, {"dark": 0 * cube(), "scene": cube()})
    with refused(r"dark, scene.*variable="):
        rs.read_cube(path)
    with refused(r"no array 'white'.*dark float32 \(5, 7, 31\)"):
        rs.read_cube(path, variable="white")
    assert_array_equal(rs.read_cube(path, variable="scene").data, cube())


def test_integers_keep_their_values_and_complex_ones_are_refused(path):
    savemat(path, {"cube": (cube() * 4000).astype(np.uint16)})
    assert_array_equal(rs.read_cube(path).data, np.floor(cube() * 4000))
    savemat(path, {"cube": cube() * 1j})
    with refused("complex"):
        rs.read_cube(path)


@pytest.mark.parametrize("stored", [cube(), cube().T])
def test_plain_hdf5_named_mat(path, stored):
    with h5py.File(path, "w") as file:
        file.update(cube=stored, bands=GRID)
    assert_array_equal(rs.read_cube(path).data, cube())


def test_hdf5storage_files(path):
    variables = {"cube": cube(), "bands": GRID, "quantity": "radiance", "none": np.zeros(0)}
    hdf5storage.savemat(str(path), variables, format="7.3", store_python_metadata=True)
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube())
    assert read.quantity == "radiance"


@pytest.mark.parametrize("block_bytes", [2**27, 900])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("format", "load"), [("mat5", loadmat), ("mat7.3", hdf5storage.loadmat)])
def test_others_read_what_we_write(path, format, load, dtype, block_bytes, monkeypatch):
    monkeypatch.setattr(matlab, "BLOCK_BYTES", block_bytes * (1 + (format == "mat7.3")))
    rs.write_cube(path, cube(dtype=dtype), GRID, quantity="radiance", format=format)
    variables = load(str(path))
    assert variables["cube"].dtype == dtype
    assert_array_equal(variables["cube"], cube(dtype=dtype))
    assert_array_equal(variables["bands"], GRID[None])
    assert variables["quantity"].item() == "radiance"


def test_version_follows_size(path, monkeypatch):
    rs.write_cube(path, cube())
    assert path.read_bytes().startswith(b"MATLAB 5.0")
    monkeypatch.setattr(matlab, "MAX_V5_BYTES", 1000)
    rs.write_cube(path, cube())
    assert path.read_bytes().startswith(b"MATLAB 7.3")
    with pytest.raises(ValueError, match="2 GB"):
        rs.write_cube(path, cube(), format="mat5")
