import numpy as np
import pytest
from numpy.testing import assert_array_equal

import respectra as rs
from tests.support import synthetic

xr = pytest.importorskip("xarray")


@pytest.fixture
def raster(photo):
    coords = {"band": [1, 2, 3], "y": np.arange(21) * 0.5, "spatial_ref": 0}
    return xr.DataArray(photo.transpose(2, 0, 1), coords, ["band", "y", "x"], attrs={"units": "DN"})


def test_channels_become_wavelengths(raster, photo):
    spectra = rs.reconstruct(raster)
    assert (spectra.dims, spectra.name) == (("wavelength", "y", "x"), "reflectance")
    assert set(spectra.coords) == {"wavelength", "y", "spatial_ref"}
    assert (spectra.wavelength.units, spectra.attrs) == ("nm", {"quantity": "reflectance"})
    assert_array_equal(spectra.sel(wavelength=550), rs.reconstruct(photo)[..., 15])


def test_the_dimension_is_found_or_named(photo):
    square, expected = photo[:3, :3], rs.reconstruct(photo[:3, :3])
    by_name = xr.DataArray(square, dims=["y", "x", "Channel"]).transpose("y", "Channel", "x")
    assert_array_equal(rs.reconstruct(by_name).transpose("y", "x", ...), expected)
    unnamed = by_name.rename(Channel="k")
    for choice in ("k", 1, -2):
        assert_array_equal(rs.reconstruct(unnamed, channel_axis=choice), rs.reconstruct(by_name))
    by_length = xr.DataArray(photo.transpose(2, 0, 1))
    assert rs.reconstruct(by_length).dims == ("wavelength", "dim_1", "dim_2")


def test_labelled_channels_are_put_in_order(raster):
    backwards = raster.assign_coords(band=["Red", "Green", "Blue"])[::-1]
    assert rs.reconstruct(backwards).identical(rs.reconstruct(raster))


def test_out_and_uncertainty(raster):
    expected = rs.reconstruct(raster)
    out = xr.zeros_like(expected).transpose("x", "y", ...)
    assert rs.reconstruct(raster, out=out) is out
    assert_array_equal(out.T, expected)
    _, uncertainty = rs.reconstruct(raster, return_uncertainty=True)
    assert (uncertainty.upper.dims, uncertainty.clipped.dims) == (expected.dims, ("y", "x"))


def test_lazy_arrays_stay_lazy_and_reach_zarr(raster, tmp_path):
    pytest.importorskip("dask")
    pytest.importorskip("zarr")
    spectra = rs.reconstruct(raster.chunk(band=1, y=8))
    assert spectra.chunksizes["y"] == (8, 8, 5)
    spectra.to_zarr(tmp_path / "cube.zarr", consolidated=False)
    cube = rs.read_cube(tmp_path / "cube.zarr")
    assert_array_equal(cube.wavelengths, spectra.wavelength)
    assert_array_equal(cube.data, rs.reconstruct(raster).transpose("y", "x", ...))


def test_fit_reads_the_labels(image):
    (rgb,), (cube,) = synthetic.pairs(1)
    grid = ("wavelength", np.linspace(0.4, 0.7, 31), {"units": "um"})
    spectra = xr.DataArray(cube, {"wavelength": grid}, ["y", "x", "wavelength"])
    spectra = spectra.assign_attrs(quantity="reflectance").transpose("wavelength", ...)
    model = rs.LinearRegression().fit(xr.DataArray(rgb, dims=["y", "x", "band"]), spectra)
    assert_array_equal(model.wavelengths, np.arange(400, 701, 10))
    assert model.quantity == "reflectance"
    assert_array_equal(model.predict(image), rs.LinearRegression().fit(rgb, cube).predict(image))


def test_mistakes(raster):
    with pytest.raises(TypeError, match="to_dataarray"):
        rs.reconstruct(raster.to_dataset(name="rgb"))
    with pytest.raises(ValueError, match="one of the dimensions"):
        rs.reconstruct(raster, channel_axis="z")
    with pytest.raises(ValueError, match="takes 3 channels"):
        rs.reconstruct(raster[:2, :3])
