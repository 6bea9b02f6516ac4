import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import respectra as rs
from tests.support import synthetic
from tests.support.files import GRID, edit, refused

SPECTRA = np.round(synthetic.spectra(24).astype(float), 4)
RGB = np.round(synthetic.camera().observe(SPECTRA), 4)
NAMES = [f"{row}{column}" for row in "ABCD" for column in range(1, 7)]


def saved(folder, header, *columns, delimiter=",", before="", after=""):
    rows = [header, *np.column_stack([np.asarray(c).astype(str) for c in columns]).tolist()]
    text = "".join(delimiter.join(map(str, row)) + "\n" for row in rows)
    (folder / "chart.txt").write_text(before + text + after)
    return folder / "chart.txt"


def assert_has_the_spectra(chart):
    assert_array_equal(chart.wavelengths, GRID)
    assert_allclose(chart.reflectances, SPECTRA)


@pytest.mark.parametrize("scale", [1, 100])
def test_a_patch_a_column(tmp_path, scale):
    chart = rs.read_chart(saved(tmp_path, ["nm", *NAMES], GRID, scale * SPECTRA.T))
    assert_has_the_spectra(chart)
    assert (chart.names, chart.rgb) == (NAMES, None)


@pytest.mark.parametrize("heading", ["{:g}", "{:g} nm", "R{:g}"])
def test_a_patch_a_row_with_camera_values(tmp_path, heading):
    header = ["name", "B", "G", "R", *map(heading.format, GRID)]
    chart = rs.read_chart(saved(tmp_path, header, NAMES, RGB[:, ::-1], SPECTRA))
    assert_has_the_spectra(chart)
    assert_array_equal(chart.rgb, RGB)
    assert chart.names == NAMES


def test_cgats(tmp_path):
    fields = ["SAMPLE_ID", "SAMPLE_NAME", "LAB_B", *(f"SPECTRAL_NM{w:g}" for w in GRID)]
    before = 'CGATS.17\nCREATED "2020-01-02"\nNUMBER_OF_FIELDS 34\nBEGIN_DATA_FORMAT\n'
    before += " ".join(fields) + "\nEND_DATA_FORMAT\nNUMBER_OF_SETS 24\n"
    columns = range(1, 25), [f'"{name} x"' for name in NAMES], RGB[:, 0], SPECTRA
    path = saved(tmp_path, ["BEGIN_DATA"], *columns, delimiter=" ", before=before, after="END_DATA")
    chart = rs.read_chart(path)
    assert_has_the_spectra(chart)
    assert (chart.names[1], chart.rgb) == ("A2 x", None)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ([], [RGB]),
        ([], [range(1, 25), RGB]),
        (["patch", "R", "G", "B"], [NAMES, RGB]),
        (["no", "name", "blue", "green", "red"], [range(1, 25), NAMES, RGB[:, ::-1]]),
        (["x", "y", "R", "G", "B"], [RGB[:, :2] * 99, RGB]),
        ([], [RGB.T]),
    ],
)
def test_camera_values_alone(tmp_path, header, columns):
    chart = rs.read_chart(saved(tmp_path, header, *columns))
    assert_array_equal(chart.rgb, RGB)
    assert chart.reflectances is None


def test_array_files(tmp_path):
    savemat(tmp_path / "a.mat", {"data": SPECTRA.T, "wavelength": GRID, "rgb": RGB.T})
    chart = rs.read_chart(tmp_path / "a.mat")
    assert_has_the_spectra(chart)
    assert_array_equal(chart.rgb, RGB)
    np.save(tmp_path / "a.npy", RGB.reshape(4, 6, 3))
    assert_array_equal(rs.read_chart(tmp_path / "a.npy").rgb, RGB)


def test_other_tables_are_not_taken_for_camera_values(tmp_path):
    with refused("CIE colours"):
        rs.read_chart(saved(tmp_path, ["L*", "a*", "b*"], RGB))
    with refused("wavelengths="):
        rs.read_chart(saved(tmp_path, [], SPECTRA))
    assert_has_the_spectra(rs.read_chart(tmp_path / "chart.txt", wavelengths=GRID))


def test_a_total_is_not_a_patch_and_a_damaged_patch_is_not_dropped(tmp_path):
    path = saved(tmp_path, ["patch", "R", "G", "B"], NAMES, RGB, after="Total,1,2,3\n")
    assert_array_equal(rs.read_chart(path).rgb, RGB)
    with refused("line 2, column 2"):
        rs.read_chart(edit(path, f"A1,{RGB[0, 0]}", "A1,n/a"))
