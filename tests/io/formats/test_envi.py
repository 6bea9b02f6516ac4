import numpy as np
import pytest
import spectral
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from tests.support.files import GRID, cube, edit, refused, save_envi


@pytest.fixture
def header(tmp_path):
    return tmp_path / "scene.hdr"


@pytest.mark.parametrize("interleave", ["bil", "BIP", "bsq", "Bil"])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", "<u2", ">i2", "u1"])
def test_interleaves_and_byte_orders(header, interleave, dtype):
    values = (cube() * 200).astype(dtype)
    read = rs.read_cube(save_envi(header, values, interleave, offset=13))
    assert_array_equal(read.data, values)
    assert_array_equal(read.wavelengths, GRID)
    assert read.data.dtype.isnative


@pytest.mark.parametrize("suffix", [".raw", ".dat", ".img", ".IMG", ""])
def test_data_file_is_found_from_either_name(header, suffix):
    save_envi(header, cube(), data_suffix=suffix)
    for path in (header, header.with_suffix(suffix)):
        assert_array_equal(rs.read_cube(path).data, cube())


def test_header_named_after_the_whole_data_file(header):
    renamed = save_envi(header, cube()).rename(header.with_name("scene.raw.hdr"))
    for path in (renamed, header.with_suffix(".raw")):
        assert_array_equal(rs.read_cube(path).data, cube())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("ENVI\n", "\ufeffENVI\n"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n\n"),
        ("samples", "; samples = 99\nSamples"),
        ("lines = 5", "lines\t=5 ; scanned"),
        (", ", ",\n"),
        ("410.0,", "410.0,\n; a remark {with braces}\n"),
        ("700.0}", "700.0,\n}"),
        ("= {", "=\n{"),
        ("ENVI\n", "ENVI\ndescription = {first line\nbands = 3, of nothing}\n"),
        ("byte order = 0\n", ""),
        ("header offset = 0\n", ""),
        ("data type", "DATA  TYPE"),
    ],
)
def test_header_spellings(header, old, new):
    read = rs.read_cube(edit(save_envi(header, cube()), old, new))
    assert_array_equal(read.data, cube())
    assert_array_equal(read.wavelengths, GRID)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_header_saved_on_windows(header, encoding):
    save_envi(header, cube(), extra="wavelength units = µm\n", grid=GRID / 1000)
    header.write_text(header.read_text("utf-8"), encoding)
    assert_array_equal(rs.read_cube(header).wavelengths, GRID)


@pytest.mark.parametrize(
    ("unit", "stored"),
    [("Micrometers", GRID / 1e3), ("Unknown", GRID / 1e3), ("Wavenumber", 1e7 / GRID)],
)
def test_units(header, unit, stored):
    save_envi(header, cube(), extra=f"wavelength units = {unit}\n", grid=stored)
    assert_allclose(rs.read_cube(header).wavelengths, GRID)


def test_uneven_descending_and_absent_wavelengths(header):
    uneven = 400 + np.arange(31) ** 1.5
    assert_array_equal(rs.read_cube(save_envi(header, cube(), grid=uneven)).wavelengths, uneven)
    read = rs.read_cube(save_envi(header, cube(), grid=GRID[::-1]))
    assert_array_equal(read.wavelengths, GRID)
    assert_array_equal(read.data, cube()[..., ::-1])
    for grid in (None, range(1, 32)):
        assert rs.read_cube(save_envi(header, cube(), grid=grid)).wavelengths is None


def test_wavelengths_in_band_names(header):
    names = ",\n".join(f"{wavelength / 1000} Micrometers" for wavelength in GRID)
    save_envi(header, cube(), grid=None, extra=f"band names = {{\n{names}}}\n")
    assert_array_equal(rs.read_cube(header).wavelengths, GRID)


def test_scale_factor_and_ignore_value(header):
    counts = (cube() * 10_000).astype(np.int16)
    counts[1, 2] = -9999
    extra = "reflectance scale factor = 10000\ndata ignore value = -9999\n"
    read = rs.read_cube(save_envi(header, counts, extra=extra))
    assert_allclose(read.data, np.where(counts < 0, np.nan, counts / 10_000), rtol=1e-6)
    assert read.quantity == "reflectance"


def test_gains_and_offsets(header):
    gains = np.arange(1, 32) / 4
    extra = f"data gain values = {{{','.join(map(str, gains))}}}\n"
    extra += f"data offset values = {{{'2,' * 31}}}\n"
    read = rs.read_cube(save_envi(header, cube(), extra=extra))
    assert_allclose(read.data, cube() * gains + 2, rtol=1e-6)


def test_bad_bands_are_left_out_of_resampling(header):
    values = np.broadcast_to(GRID, (5, 7, 31)).copy()
    values[..., 3] = 1e9
    read = rs.read_cube(save_envi(header, values, extra=f"bbl = {{1,1,1,0{',1' * 27}}}\n"))
    assert_allclose(read.resample(GRID).data[0, 0], GRID)


@pytest.mark.parametrize("dtype", [">u2", ">f4"])
def test_unstated_big_endian_is_not_misread(header, dtype):
    smooth = (cube()[..., :1] * np.linspace(1000, 3000, 31)).astype(dtype)
    with refused("byte order = 1"):
        rs.read_cube(edit(save_envi(header, smooth), "byte order = 1\n", ""))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lines = 5", "lines = 6", "too short"),
        ("data type = 4", "data type = 12", "longer than the header"),
        ("data type = 4", "data type = 6", "data type"),
        ("lines = 5", "lines = -5", "whole number"),
        ("lines = 5", "lines = 0", "no values"),
        ("lines = 5", "lines = 99999999999", "limit"),
        ("lines = 5", "lines = 5\nlines = 4", "twice"),
        ("samples = 7\n", "", "lacks 'samples'"),
        ("interleave = bil\n", "", "interleave"),
        ("400.0, ", "", "30 values"),
        ("700.0}", "700.0", "closing brace"),
        ("ENVI\n", "#?RADIANCE\n", "not an ENVI header"),
        ("ENVI\n", "ENVI\nwavelength units = micrometers\n", "unit"),
        ("ENVI\n", "ENVI\nfile compression = 1\n", "compressed"),
    ],
)
def test_wrong_headers_name_the_cause(header, old, new, cause):
    with refused(cause):
        rs.read_cube(edit(save_envi(header, cube()), old, new))


def test_missing_and_doubled_companions(header):
    save_envi(header, cube(), data_suffix=".dat")
    save_envi(header, cube())
    with refused("scene.dat, scene.raw"):
        rs.read_cube(header)
    rs.write_cube(header, 2 * cube())
    assert_array_equal(rs.read_cube(header).data, 2 * cube())
    other = header.rename(header.with_name("other.hdr"))
    with refused("data file is missing"):
        rs.read_cube(other)
    with refused("header is missing"):
        rs.read_cube(header.with_suffix(".raw"))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_spectral_python_reads_what_we_write(header, dtype):
    rs.write_cube(header, cube(dtype=dtype), GRID, quantity="reflectance")
    image = spectral.open_image(str(header))
    assert_array_equal(image[:, :, :], cube(dtype=dtype))
    assert_array_equal(image.bands.centers, GRID)
    assert image.bands.band_unit == "Nanometers"
    assert image.metadata["quantity"] == "reflectance"
    assert image.metadata["byte order"] == "0"


def test_names_cannot_add_fields(header):
    rs.write_cube(header, cube(), GRID, camera="{x\nbands = 2}\n; y", model="{")
    assert spectral.open_image(str(header)).shape == (5, 7, 31)
    assert rs.read_cube(header).metadata["camera"] == "(x bands : 2) , y"
