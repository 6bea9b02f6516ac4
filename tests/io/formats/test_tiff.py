import contextlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import respectra as rs
from respectra.io import FileError
from tests.support.files import GRID, cube, refused

PLANES = cube().transpose(2, 0, 1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.tif"


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (PLANES, {}),
        (PLANES, {"metadata": None}),
        (PLANES, {"imagej": True}),
        (PLANES, {"ome": True}),
        (PLANES, {"byteorder": ">"}),
        (PLANES, {"planarconfig": "separate", "photometric": "minisblack"}),
        (cube(), {"planarconfig": "contig", "photometric": "minisblack"}),
        (cube(), {"planarconfig": "contig", "photometric": "minisblack", "tile": (16, 16)}),
        (cube(), {}),
    ],
)
def test_layouts(path, stored, options, compression):
    tifffile.imwrite(path, stored, compression=compression, **options)
    read = rs.read_cube(path)
    assert_array_equal(read.data, cube())
    assert read.wavelengths is None


def test_pages_written_one_at_a_time_are_scaled(path):
    counts = (PLANES * 65535).astype(np.uint16)
    for plane in counts:
        tifffile.imwrite(path, plane, append=True)
    assert_allclose(rs.read_cube(path).data, counts.transpose(1, 2, 0) / 65535, rtol=1e-6)


def test_wavelengths_in_imagej_labels_and_metadata(path):
    tifffile.imwrite(path, PLANES, imagej=True, metadata={"Labels": [f"{w} nm" for w in GRID]})
    assert_array_equal(rs.read_cube(path).wavelengths, GRID)
    tifffile.imwrite(path, cube(bands=16), metadata={"bands": list(GRID[:16])})
    assert_array_equal(rs.read_cube(path).data, cube(bands=16))


def test_gdal_scale_and_nodata(path):
    counts = np.arange(5 * 7 * 2, dtype=np.uint16).reshape(5, 7, 2)
    items = "".join(f'<Item name="SCALE" sample="{b}" role="scale">0.5</Item>' for b in (0, 1))
    tags = [(42112, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>"), (42113, "s", 0, "0")]
    tifffile.imwrite(path, counts, planarconfig="contig", photometric="minisblack", extratags=tags)
    assert_array_equal(rs.read_cube(path).data, np.where(counts, counts / 2, np.nan))


@pytest.mark.parametrize(
    "options", [{}, {"metadata": None}, {"compression": "zlib"}, {"imagej": True}]
)
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9])
def test_a_cut_stack_is_not_taken_for_fewer_bands(path, options, kept):
    tifffile.imwrite(path, PLANES, **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    # Where the pixels all come before the list of pages, they may have survived.
    with contextlib.suppress(FileError):
        assert_array_equal(rs.read_cube(path).data, cube())


def test_a_photo_is_not_a_cube(path):
    tifffile.imwrite(path, cube(bands=3), photometric="rgb")
    with refused("not a stack"):
        rs.read_cube(path)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_tifffile_reads_what_we_write(path, dtype):
    rs.write_cube(path, cube(dtype=dtype), GRID)
    assert_array_equal(tifffile.imread(path), cube(dtype=dtype), strict=True)
